// Loads packed arrays and launches their kernels. This part is the same in every export of spmv-tune.
#pragma once
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <memory>
#include <numeric>
#include <string>
#include <type_traits>
#include <vector>

// Nothing here has linkage, so that several exports can be in one program.
namespace {
namespace replay {

// Thrown inside, and turned into a status at the C interface.
struct BadFile {};
struct OtherPattern {};

inline void check(cudaError_t error) {
  if (error != cudaSuccess) throw error;
}

template <auto FREE> struct Free {
  template <class T> void operator()(T* handle) const { FREE(handle); }
};
using Buffer = std::unique_ptr<char, Free<cudaFree>>;
using Stream = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Free<cudaStreamDestroy>>;
using Event = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Free<cudaEventDestroy>>;

inline Buffer new_buffer(size_t bytes) {
  void* address;
  check(cudaMalloc(&address, std::max<size_t>(bytes, 1)));
  return Buffer(static_cast<char*>(address));
}

inline Stream new_stream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

inline Event new_event() {
  cudaEvent_t event;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return Event(event);
}

// A stretch of matrix.bin.
struct Section {
  size_t at, bytes;
};

class File {
 public:
  // The stamp ties the file to these sources: the kernels would run wild on another matrix's arrays.
  File(const char* path, const std::string& stamp) : in_(path, std::ios::binary) {
    const auto start = read<char>({0, stamp.size()});
    if (!std::equal(start.begin(), start.end(), stamp.begin())) throw BadFile{};
  }

  template <class T> std::vector<T> read(Section section) {
    std::vector<T> items(section.bytes / sizeof(T));
    if (!in_.seekg(section.at).read(reinterpret_cast<char*>(items.data()), section.bytes)) throw BadFile{};
    return items;
  }

  void upload(Section section, char* device) {
    constexpr size_t PIECE = 16 << 20;
    for (size_t done = 0; done < section.bytes; done += PIECE) {
      const auto piece = read<char>({section.at + done, std::min(size_t(PIECE), section.bytes - done)});
      check(cudaMemcpy(device + done, piece.data(), piece.size(), cudaMemcpyHostToDevice));
    }
  }

 private:
  std::ifstream in_;
};

struct Launch {
  const void* kernel;
  unsigned grid, block;
  size_t shared_bytes;
};

// A stage starts when the one before has ended. The launches of one stage may run at the same time.
struct Program {
  Section data;
  size_t scratch_bytes;
  std::vector<std::vector<Launch>> stages;
};

// A program with its memory and streams. Whoever makes it fills `data`.
class Replay {
 public:
  const Program program;
  const Buffer data;

  explicit Replay(Program given)
      : program(std::move(given)), data(new_buffer(program.data.bytes)), scratch_(new_buffer(program.scratch_bytes)) {
    check(cudaMemset(scratch_.get(), 0, program.scratch_bytes));
    for (const auto& stage : program.stages) {
      for (const Launch& launch : stage) prepare(launch);
      while (sides_.size() + 1 < stage.size() && sides_.size() + 1 < MOST_STREAMS)
        sides_.push_back({new_stream(), new_event()});
    }
  }

  template <class Scalar> void launch(Scalar alpha, const void* x, Scalar beta, void* y, cudaStream_t stream) const {
    char *arrays = data.get(), *scratch = scratch_.get();
    void* arguments[] = {&arrays, &scratch, &x, &y, &alpha, &beta};
    for (const auto& stage : program.stages) {
      const size_t sides = std::min(stage.size() - 1, sides_.size());
      if (sides) check(cudaEventRecord(fork_.get(), stream));
      for (size_t i = 0; i < sides; ++i) check(cudaStreamWaitEvent(sides_[i].stream.get(), fork_.get(), 0));
      for (size_t i = 0; i < stage.size(); ++i) {
        const Launch& it = stage[i];
        const size_t turn = i % (sides + 1);
        const cudaStream_t on = turn ? sides_[turn - 1].stream.get() : stream;
        check(cudaLaunchKernel(it.kernel, dim3(it.grid), dim3(it.block), arguments, it.shared_bytes, on));
      }
      for (size_t i = 0; i < sides; ++i) {
        check(cudaEventRecord(sides_[i].join.get(), sides_[i].stream.get()));
        check(cudaStreamWaitEvent(stream, sides_[i].join.get(), 0));
      }
    }
  }

 private:
  static constexpr size_t MOST_STREAMS = 8;

  struct Side {
    Stream stream;
    Event join;
  };

  // Asking for a kernel's attributes also loads it, which its first launch would otherwise wait for.
  static void prepare(const Launch& launch) {
    cudaFuncAttributes attributes;
    check(cudaFuncGetAttributes(&attributes, launch.kernel));
    if (launch.shared_bytes > size_t(attributes.maxDynamicSharedSizeBytes))
      check(cudaFuncSetAttribute(launch.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(launch.shared_bytes)));
  }

  const Buffer scratch_;
  const Event fork_ = new_event();
  std::vector<Side> sides_;
};

// The matrix's own CSR arrays, whose rows are sorted.
struct Pattern {
  std::vector<int32_t> offsets, columns;

  // For each of its entries, the index in a caller's CSR arrays.
  std::vector<uint32_t> order_in(int32_t rows, const int32_t* their_offsets, const int32_t* theirs) const {
    if (size_t(rows) + 1 != offsets.size() || !std::equal(offsets.begin(), offsets.end(), their_offsets))
      throw OtherPattern{};
    std::vector<uint32_t> order(columns.size());
    std::iota(order.begin(), order.end(), 0u);
    const auto by_column = [&](uint32_t a, uint32_t b) { return theirs[a] < theirs[b]; };
    for (int32_t row = 0; row < rows; ++row)
      std::sort(order.begin() + offsets[row], order.begin() + offsets[row + 1], by_column);
    for (size_t entry = 0; entry < order.size(); ++entry)
      if (theirs[order[entry]] != columns[entry]) throw OtherPattern{};
    return order;
  }
};

// Gives one packed matrix new values.
struct Update {
  Replay gather;
  // For each packed value, 1 + the index of its entry in the sorted pattern, or 0 for padding.
  std::vector<uint32_t> origins;

  Update(Program program, File& file) : gather(std::move(program)), origins(file.read<uint32_t>(gather.program.data)) {}

  void set_order(const std::vector<uint32_t>& order) const {
    auto theirs = origins;
    for (uint32_t& origin : theirs) origin = origin ? order[origin - 1] + 1 : 0;
    check(cudaMemcpy(gather.data.get(), theirs.data(), gather.program.data.bytes, cudaMemcpyHostToDevice));
  }
};

}  // namespace replay
}  // namespace
