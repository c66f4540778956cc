// Both faults, so that the search fails if it no longer sees them.

int OnlyOnTheHost(int x);
constexpr int kHostTable[] = {4, 9, 1, 7};

constexpr int CallsTheHost(int x) { return x > 5 ? OnlyOnTheHost(x) : x; }
constexpr int ReadsTheHost(int x) { return kHostTable[x & 3]; }

__global__ void DropsABranch(int* cell) { *cell = CallsTheHost(*cell); }
__global__ void Traps(int* cell) { *cell = ReadsTheHost(*cell); }
