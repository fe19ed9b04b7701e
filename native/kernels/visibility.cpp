// A row is one query head of one token, and takes one lane of a vector. A cell is one cached token.
// `seenBy[cell]` has a bit for each row that may attend to that cell.
#include "visibility.h"

#include <numeric>

namespace lav::kernels {
namespace {

constexpr ggml_fp16_t hidden = 0xfc00;  // Minus infinity.
constexpr int maskSource = 3;
constexpr int cellListSource = 5;

int headsPerKv(const ggml_tensor& attention) { return attention.src[0]->ne[2] / attention.src[1]->ne[2]; }

template <typename T>
const T* rowOf(const ggml_tensor& tensor, int64_t row, int64_t slice = 0) {
  return reinterpret_cast<const T*>(static_cast<const char*>(tensor.data) + row * tensor.nb[1] + slice * tensor.nb[3]);
}

// Sets `rows` in the entry of every cell that the token can see.
void markCells(const ggml_tensor& attention, int token, uint64_t rows, std::vector<uint64_t>& seenBy) {
  const ggml_tensor* mask = attention.src[maskSource];
  if (!mask) {
    for (uint64_t& entry : seenBy) entry |= rows;
    return;
  }
  const int sliceTokens = attention.src[0]->ne[1];
  const int slice = token / sliceTokens;
  const auto* values = rowOf<ggml_fp16_t>(*mask, token % sliceTokens, slice % mask->ne[3]);
  const ggml_tensor* lists = attention.src[cellListSource];
  const int32_t* cells = lists ? rowOf<int32_t>(*lists, slice) : nullptr;
  for (int64_t column = 0, columns = mask->ne[0]; column < columns; column++) {
    if (values[column] != hidden) seenBy[cells ? cells[column] : column] |= rows;
  }
}

// Adds a token that sees `cells`, from slot `first` on, unless the track has other cells in those slots.
bool join(Track& track, int token, int first, const int32_t* cells, int count) {
  const int offset = first - track.firstSlot, shared = std::min<int>(count, track.cells.size() - offset);
  if (offset < 0 || shared < 0 || !std::equal(cells, cells + shared, track.cells.begin() + offset)) return false;
  track.cells.insert(track.cells.end(), cells + shared, cells + count);
  track.tokens.push_back({token, first, first + count});
  return true;
}

}  // namespace

// A counting sort, as it runs before every decode step. A picture's cells may share a position. They keep their order,
// since llama.cpp always fills the lowest free cells.
std::vector<int32_t> cellOrder(const std::vector<int32_t>& positions) {
  std::vector<int32_t> order(positions.size()), starts(*std::max_element(positions.begin(), positions.end()) + 2);
  for (const int32_t position : positions) starts[position + 1]++;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (size_t cell = 0; cell < order.size(); cell++) order[starts[positions[cell]]++] = cell;
  return order;
}

std::vector<Track> findTracks(const ggml_tensor& attention) {
  const std::vector<int32_t> positions = cellPositions(attention), order = cellOrder(positions);
  std::vector<Track> tracks;
  std::vector<uint64_t> seenBy(order.size());
  std::vector<int32_t> cells(order.size());
  for (int token = 0, tokens = attention.src[0]->ne[1] * attention.src[0]->ne[3]; token < tokens; token++) {
    markCells(attention, token, 1, seenBy);
    int count = 0;
    for (const int32_t cell : order) cells[count] = cell, count += std::exchange(seenBy[cell], 0);
    const int first = count > 0 ? positions[cells[0]] : 0;
    if (!tracks.empty() && join(tracks.back(), token, first, cells.data(), count)) continue;
    join(tracks.emplace_back(Track{first, {}, {}}), token, first, cells.data(), count);
  }
  return tracks;
}

bool isPlainMask(const ggml_tensor& mask) {
  if (mask.op != GGML_OP_NONE || mask.type != GGML_TYPE_F16 || mask.ne[2] != 1 || !ggml_is_contiguous(&mask)) {
    return false;
  }
  const auto* values = static_cast<const ggml_fp16_t*>(mask.data);
  const auto isBias = [](ggml_fp16_t value) { return (value != 0) & (value != hidden); };
  constexpr int run = 64;  // A fixed count lets the compiler vectorise the loop.
  const int64_t count = ggml_nelements(&mask);
  uint16_t biased = 0;
  int64_t first = 0;
  for (; first + run <= count; first += run) {
    for (int i = 0; i < run; i++) biased |= isBias(values[first + i]);
  }
  return !biased && std::none_of(values + first, values + count, isBias);
}

bool sameVisibility(const ggml_tensor& a, const ggml_tensor& b) {
  return a.src[maskSource] == b.src[maskSource] && a.src[cellListSource] == b.src[cellListSource] &&
         a.src[0]->ne[1] == b.src[0]->ne[1] && a.src[0]->ne[3] == b.src[0]->ne[3] &&
         a.src[1]->ne[1] == b.src[1]->ne[1] && headsPerKv(a) == headsPerKv(b);
}

std::vector<QueryGroup> groupQueries(const ggml_tensor& attention, int lanes, int threads) {
  const int rows = attention.src[0]->ne[1] * attention.src[0]->ne[3] * headsPerKv(attention);
  const int vectorTasks = (rows + lanes - 1) / lanes * attention.src[1]->ne[2];
  const int size = std::clamp(vectorTasks / threads, 1, groupVectors) * lanes;
  std::vector<QueryGroup> groups;
  for (int first = 0; first < rows; first += size) groups.push_back({first, std::min(size, rows - first), {}});
  return groups;
}

void listVisibleCells(const ggml_tensor& attention, const std::vector<int32_t>& order, int lanes, QueryGroup& group) {
  const int heads = headsPerKv(attention);
  std::vector<uint64_t> seenBy(attention.src[1]->ne[1]);
  for (int row = 0; row < group.rowCount;) {
    const int token = (group.firstRow + row) / heads;
    const int end = std::min(group.rowCount, (token + 1) * heads - group.firstRow);
    markCells(attention, token, (1ull << end) - (1ull << row), seenBy);
    row = end;
  }

  // The cells of different sequences are interleaved. Those that the same vectors see are gathered in runs, which
  // the other vectors skip. A run ends when one of its rows sees a cell outside it, so each row keeps the order.
  struct Run {
    uint64_t rows = 0;
    std::vector<VisibleCell> cells;
  } runs[1 << groupVectors];
  const auto finish = [&](Run& run) {
    group.cells.insert(group.cells.end(), run.cells.begin(), run.cells.end());
    run.cells.clear();
    run.rows = 0;
  };
  for (const int32_t cell : order) {
    const uint64_t rows = seenBy[cell];
    if (!rows) continue;
    VisibleCell visible{cell, {}};
    int vectors = 0;
    for (int vector = 0; vector < groupVectors; vector++) {
      visible.lanes[vector] = rows >> (vector * lanes) & ((1u << lanes) - 1);
      if (visible.lanes[vector]) vectors |= 1 << vector;
    }
    Run& own = runs[vectors];
    if (rows & ~own.rows) {
      for (Run& run : runs) {
        if (&run != &own && run.rows & rows) finish(run);
      }
      own.rows |= rows;
    }
    own.cells.push_back(visible);
  }
  for (Run& run : runs) finish(run);
}

}  // namespace lav::kernels
