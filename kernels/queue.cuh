// The `queue` schedule: persistent blocks drain one queue for each procedure. A task is a package that takes a whole
// block, or as many items (slices) as the block has warps. A block looks through all queues for a task that fills it,
// and only then for their leftover items.
//
// From HEADS on, scratch holds two heads for each queue, one for each of those passes, and then a count of the blocks
// that have left. The last to leave zeroes them all, so that the next launch needs no help from the host.
template <u32 GRID, u64 HEADS, bool STAGGERED, class Table> struct Queues {
  static constexpr u32 QUEUES = Table::PROCEDURES, NONE = ~0u;

  // Each lane of one warp looks at one head, so that finding work costs two trips to L2 however many are spent.
  static INLINE u32 take(const Args& a, u32* heads) {
    for (u32 from = 0; from < 2 * QUEUES; from += 32) {
      u32 visit = from + lane(), pass = visit / QUEUES, queue = (visit + (STAGGERED ? a.block : 0)) % QUEUES;
      Range tasks = pass < 2 ? Table::tasks_of(queue, pass == 0) : Range{};
      u32* head = heads + min(pass, 1u) * QUEUES + queue;
      for (u32 open = __ballot_sync(ALL_LANES, *static_cast<volatile u32*>(head) < tasks.count); open; open &= open - 1) {
        u32 taker = __ffs(open) - 1;
        u32 ticket = lane() == taker ? atomicAdd(head, 1u) : NONE;
        u32 task = __shfl_sync(ALL_LANES, ticket < tasks.count ? tasks.first + ticket : NONE, taker);
        if (task != NONE) return task;
      }
    }
    return NONE;
  }

  static INLINE void drain(const Args& a) {
    u32* heads = reinterpret_cast<u32*>(a.scratch + HEADS);
    u32* taken = shared<u32, 0>();
    for (;;) {
      if (warp() == 0) {
        u32 task = take(a, heads);
        if (lane() == 0) *taken = task;
      }
      __syncthreads();
      u32 task = *taken;
      if (task == NONE) break;
      Table::run(a, task);
      __syncthreads();
    }
    if (threadIdx.x != 0) return;
    __threadfence();
    if (atomicInc(heads + 2 * QUEUES, GRID - 1) != GRID - 1) return;
    __threadfence();
    for (u32 head = 0; head < 2 * QUEUES; head++) heads[head] = 0;
  }
};
