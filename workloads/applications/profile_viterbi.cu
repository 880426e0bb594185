// Scores one protein per thread against a 36-state profile HMM, with emissions read from a constant table by each lane's residue.
// launch: --grid 470 --block 64 --arg i32:160 --arg struct:array:f32:252:rand=-3..-0.1 --arg buf:i16:30080:rand=90..161 --arg buf:u8:4812800:rand=0..20 --arg buf:f32:30080:zeros --arg buf:i16:30080:zeros
// launch: --arg emissions=struct:array:f32:720:rand=-2.5..2
constexpr int STATES = 36, RESIDUES = 20;
constexpr float IMPOSSIBLE = -1e30f, ENTER = -6.5f, LOOP = -0.02f, REPEAT = -0.7f;

struct Transitions {
    float matchMatch, matchInsert, matchDelete, insertMatch, insertInsert, deleteMatch, deleteDelete;
};
struct Profile {
    Transitions into[STATES];
};
__constant__ float emissions[STATES][RESIDUES];

extern "C" __global__ void profile_viterbi(int pitch, Profile profile, const short* lengths,
                                           const unsigned char* sequences, float* scores, short* ends)
{
    const int id = blockIdx.x * blockDim.x + threadIdx.x, length = lengths[id];
    const unsigned char* sequence = sequences + size_t(id) * pitch;
    float match[STATES], insert[STATES], remove[STATES];
#pragma unroll
    for (int k = 0; k < STATES; ++k) match[k] = insert[k] = remove[k] = IMPOSSIBLE;

    float flank = 0, between = IMPOSSIBLE, best = IMPOSSIBLE;
    int bestEnd = 0;
    for (int i = 0; i < length; ++i) {
        const int residue = sequence[i];
        const float begin = fmaxf(flank, between) + ENTER;
        float oldMatch = IMPOSSIBLE, oldInsert = IMPOSSIBLE, oldRemove = IMPOSSIBLE, end = IMPOSSIBLE;
#pragma unroll
        for (int k = 0; k < STATES; ++k) {
            const Transitions& t = profile.into[k];
            const float arrival = fmaxf(fmaxf(oldMatch + t.matchMatch, oldInsert + t.insertMatch),
                                        fmaxf(oldRemove + t.deleteMatch, begin));
            oldMatch = match[k], oldInsert = insert[k], oldRemove = remove[k];
            match[k] = arrival + emissions[k][residue];
            insert[k] = fmaxf(oldMatch + t.matchInsert, oldInsert + t.insertInsert);
            if (k > 0) remove[k] = fmaxf(match[k - 1] + t.matchDelete, remove[k - 1] + t.deleteDelete);
            end = fmaxf(end, match[k]);
        }
        flank += LOOP;
        between = fmaxf(between + LOOP, end + REPEAT);
        best += LOOP;
        if (end > best) best = end, bestEnd = i;
    }
    scores[id] = (best - length * LOOP) / 0.693147f;
    ends[id] = bestEnd;
}
