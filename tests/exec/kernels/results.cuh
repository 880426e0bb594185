// The kernels in this folder try every kind of operation on varied operands, so that the executor can be
// compared with a GPU. Each stores one row of results after another, as bits.
#pragma once
#include <cstdint>
#include <cstring>

struct Results {
    uint32_t* next;
    __device__ explicit Results(uint32_t* rows) : next(rows + threadIdx.x) {}

    template <typename T> __device__ Results& operator<<(T value)
    {
        uint32_t words[(sizeof value + 3) / 4] = {};
        memcpy(words, &value, sizeof value);
        for (uint32_t word : words) {
            *next = word;
            next += blockDim.x;
        }
        return *this;
    }
};

// Random bits, of which many are small, equal or extreme.
__device__ inline uint32_t operand(const uint32_t* random, int which)
{
    const uint32_t bits = random[which * blockDim.x + threadIdx.x];
    switch (threadIdx.x >> 2 * which & 3) {
    case 0: return bits % 40;
    case 1: return (bits & 0x80008000) - (bits >> 4 & 1);
    default: return bits;
    }
}

template <typename To, typename From> __device__ To bitsAs(From from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// The result of one PTX instruction whose operands are %1 to %3, all 32 bits wide.
#define PTX(text, a, b, c)                                                                                   \
    [&] {                                                                                                    \
        uint32_t result;                                                                                     \
        asm(text : "=r"(result) : "r"(a), "r"(b), "r"(c));                                                   \
        return result;                                                                                       \
    }()
