// Fills one anti-diagonal of 32x32 tiles of a global protein alignment, as a wavefront in shared memory with a barrier at each step.
// launch: --grid 384 --block 32 --arg i32:12289 --arg i32:10 --arg buf:u8:12288:rand=0..24 --arg buf:u8:12288:rand=0..24 --arg buf:i32:151019521:rand=-40..40 --arg buf:u8:151019521:zeros
// launch: --arg substitution=struct:array:i8:576:rand=-4..9
constexpr int TILE = 32, RESIDUES = 24;
enum Move : unsigned char { DIAGONAL, LEFT, UP };
__constant__ signed char substitution[RESIDUES][RESIDUES];

struct Workspace {
    int score[TILE + 1][TILE + 1], match[TILE][TILE];
    Move move[TILE][TILE];
};

__device__ void relax(Workspace& w, int row, int column, int gap)
{
    int best = w.score[row][column] + w.match[row][column];
    Move move = DIAGONAL;
    if (w.score[row + 1][column] - gap > best) best = w.score[row + 1][column] - gap, move = LEFT;
    if (w.score[row][column + 1] - gap > best) best = w.score[row][column + 1] - gap, move = UP;
    w.score[row + 1][column + 1] = best;
    w.move[row][column] = move;
}

extern "C" __global__ void alignment_wavefront(int pitch, int gap, const unsigned char* query,
                                               const unsigned char* subject, int* scores, Move* moves)
{
    __shared__ Workspace w;
    const int t = threadIdx.x, left = blockIdx.x * TILE, top = (gridDim.x - 1 - blockIdx.x) * TILE;
    const size_t corner = size_t(top) * pitch + left;

    if (t == 0) w.score[0][0] = scores[corner];
    w.score[0][t + 1] = scores[corner + t + 1];
    w.score[t + 1][0] = scores[corner + size_t(t + 1) * pitch];
    const int residue = subject[left + t];
    for (int row = 0; row < TILE; ++row) w.match[row][t] = substitution[query[top + row]][residue];
    __syncthreads();

    for (int front = 0; front < TILE; ++front) {
        if (t <= front) relax(w, front - t, t, gap);
        __syncthreads();
    }
    for (int front = TILE - 2; front >= 0; --front) {
        if (t <= front) relax(w, TILE - 1 - t, TILE - 1 - front + t, gap);
        __syncthreads();
    }

    for (int row = 0; row < TILE; ++row) {
        const size_t at = corner + size_t(row + 1) * pitch + t + 1;
        scores[at] = w.score[row + 1][t + 1];
        moves[at] = w.move[row][t];
    }
}
