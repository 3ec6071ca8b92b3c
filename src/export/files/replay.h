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
  uint32_t crc32;
};

// zlib's CRC-32, eight bytes at a time.
class Crc32 {
 public:
  Crc32() {
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (int zeros = 0; zeros < 8; ++zeros) {
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc & 1 ? 0xedb88320u : 0);
        table_[zeros][byte] = crc;
      }
    }
  }

  void add(const void* start, size_t bytes) {
    const unsigned char* at = static_cast<const unsigned char*>(start);
    uint32_t crc = crc_;
    for (; bytes >= 8; at += 8, bytes -= 8) {
      crc = table_[7][at[0] ^ (crc & 255)] ^ table_[6][at[1] ^ ((crc >> 8) & 255)] ^
            table_[5][at[2] ^ ((crc >> 16) & 255)] ^ table_[4][at[3] ^ (crc >> 24)] ^
            table_[3][at[4]] ^ table_[2][at[5]] ^ table_[1][at[6]] ^ table_[0][at[7]];
    }
    for (; bytes > 0; ++at, --bytes) crc = table_[0][*at ^ (crc & 255)] ^ (crc >> 8);
    crc_ = crc;
  }

  uint32_t value() const { return ~crc_; }

 private:
  uint32_t table_[8][256];  // [n][b] is what the byte b adds to the remainder when n bytes follow it
  uint32_t crc_ = ~0u;
};

// The kernels would read out of bounds on damaged arrays or another matrix's, so all that is read is checked.
class File {
 public:
  // The stamp ties the file to these sources.
  File(const char* path, const std::string& stamp) : in_(path, std::ios::binary) {
    std::string start(stamp.size(), '\0');
    fill(start.data(), 0, start.size());
    if (start != stamp) throw BadFile{};
  }

  template <class T> std::vector<T> read(Section section) {
    std::vector<T> items(section.bytes / sizeof(T));
    fill(items.data(), section.at, section.bytes);
    Crc32 crc;
    crc.add(items.data(), section.bytes);
    if (crc.value() != section.crc32) throw BadFile{};
    return items;
  }

  void upload(Section section, char* device) {
    std::vector<char> piece(std::min<size_t>(section.bytes, 16 << 20));
    Crc32 crc;
    for (size_t done = 0; done < section.bytes; done += piece.size()) {
      const size_t bytes = std::min(piece.size(), section.bytes - done);
      fill(piece.data(), section.at + done, bytes);
      crc.add(piece.data(), bytes);
      check(cudaMemcpy(device + done, piece.data(), bytes, cudaMemcpyHostToDevice));
    }
    if (crc.value() != section.crc32) throw BadFile{};
  }

 private:
  void fill(void* to, size_t at, size_t bytes) {
    if (!in_.seekg(at).read(static_cast<char*>(to), bytes)) throw BadFile{};
  }

  std::ifstream in_;
};

struct Launch {
  const void* kernel;
  unsigned grid, block;
  size_t shared_bytes;
};

enum class Argument { data, scratch, x, y, alpha, beta, vectors, x_leading, y_leading };
constexpr size_t MOST_ARGUMENTS = 9;

// A stage starts when the one before has ended. The launches of one stage may run at the same time.
struct Program {
  Section data;
  size_t scratch_bytes;
  std::vector<Argument> arguments;  // of each kernel, in order
  std::vector<std::vector<Launch>> stages;
  // The grids and the scratch above are for a panel of so many vectors. A launch takes at most `panels` of those.
  int panel = 1, panels = 1;
  // The count, the leading dimensions and the addresses must be multiples of so many numbers.
  int alignment = 1;
};

// How many vectors X and Y have, and their leading dimensions.
struct Vectors {
  int count = 1;
  unsigned x_leading = 1, y_leading = 1;
};

// A program with its memory and streams. Whoever makes it fills `data`.
class Replay {
 public:
  const Program program;
  const std::shared_ptr<char> data;

  explicit Replay(const Program& given) : Replay(given, new_buffer(given.data.bytes)) {}

  // For a program that reads the arrays of another.
  Replay(const Program& given, std::shared_ptr<char> arrays)
      : program(given), data(std::move(arrays)), scratch_(new_buffer(program.panels * program.scratch_bytes)) {
    check(cudaMemset(scratch_.get(), 0, program.panels * program.scratch_bytes));
    for (const auto& stage : program.stages) {
      for (const Launch& launch : stage) prepare(launch);
      while (sides_.size() + 1 < stage.size() && sides_.size() + 1 < MOST_STREAMS)
        sides_.push_back({new_stream(), new_event()});
    }
  }

  template <class Scalar>
  void launch(Scalar alpha, const void* x, Scalar beta, void* y, cudaStream_t stream, Vectors vectors = {}) const {
    char *arrays = data.get(), *scratch = scratch_.get();
    void* arguments[MOST_ARGUMENTS] = {};
    for (size_t i = 0; i < program.arguments.size(); ++i) {
      switch (program.arguments[i]) {
        case Argument::data: arguments[i] = &arrays; break;
        case Argument::scratch: arguments[i] = &scratch; break;
        case Argument::x: arguments[i] = &x; break;
        case Argument::y: arguments[i] = &y; break;
        case Argument::alpha: arguments[i] = &alpha; break;
        case Argument::beta: arguments[i] = &beta; break;
        case Argument::vectors: arguments[i] = &vectors.count; break;
        case Argument::x_leading: arguments[i] = &vectors.x_leading; break;
        case Argument::y_leading: arguments[i] = &vectors.y_leading; break;
      }
    }
    const unsigned panels = (vectors.count + program.panel - 1) / program.panel;
    for (const auto& stage : program.stages) {
      const size_t sides = std::min(stage.size() - 1, sides_.size());
      if (sides) check(cudaEventRecord(fork_.get(), stream));
      for (size_t i = 0; i < sides; ++i) check(cudaStreamWaitEvent(sides_[i].stream.get(), fork_.get(), 0));
      for (size_t i = 0; i < stage.size(); ++i) {
        const Launch& it = stage[i];
        const size_t turn = i % (sides + 1);
        const cudaStream_t on = turn ? sides_[turn - 1].stream.get() : stream;
        check(cudaLaunchKernel(it.kernel, dim3(panels * it.grid), dim3(it.block), arguments, it.shared_bytes, on));
      }
      for (size_t i = 0; i < sides; ++i) {
        check(cudaEventRecord(sides_[i].join.get(), sides_[i].stream.get()));
        check(cudaStreamWaitEvent(stream, sides_[i].join.get(), 0));
      }
    }
  }

 private:
  static constexpr size_t MOST_STREAMS = 8;

  struct SideStream {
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
  std::vector<SideStream> sides_;
};

// Multiplies any number of vectors, as many at a time as the scratch has room for. `unaligned` takes any X and Y.
template <class Scalar>
void launch_vectors(const Replay& tuned, const Replay& unaligned, bool row_major, Vectors vectors, Scalar alpha,
                    const Scalar* x, Scalar beta, Scalar* y, cudaStream_t stream) {
  // An alignment is a power of two.
  const uintptr_t all = (uintptr_t(x) | uintptr_t(y)) / sizeof(Scalar) | vectors.count | vectors.x_leading | vectors.y_leading;
  const Replay& chosen = all % tuned.program.alignment ? unaligned : tuned;
  const size_t count = vectors.count, most = size_t(chosen.program.panel) * chosen.program.panels;
  const size_t x_step = row_major ? 1 : vectors.x_leading, y_step = row_major ? 1 : vectors.y_leading;
  for (size_t first = 0; first < count; first += most) {
    vectors.count = int(std::min(most, count - first));
    chosen.launch(alpha, x + first * x_step, beta, y + first * y_step, stream, vectors);
  }
}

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

  Update(const Program& program, File& file) : gather(program), origins(file.read<uint32_t>(gather.program.data)) {}

  void set_order(const std::vector<uint32_t>& order) const {
    auto theirs = origins;
    for (uint32_t& origin : theirs) origin = origin ? order[origin - 1] + 1 : 0;
    check(cudaMemcpy(gather.data.get(), theirs.data(), gather.program.data.bytes, cudaMemcpyHostToDevice));
  }
};

}  // namespace replay
}  // namespace
