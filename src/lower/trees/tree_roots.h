#pragma once

#include <string>
#include <vector>

#include "lower/trees/tree_row.h"

namespace sonde::lower {

class SpanPair;

// The trees that one span collects. Its entry opens each, and its return closes and copies it before the body
// runs.
class TreeRoots {
 public:
  // Adds to `requests` those that it lacks, for whose spans the caller must then make programs.
  TreeRoots(std::vector<TreeRequest>& requests, const void* probe) : requests_(requests), probe_(probe) {}

  static Type type(Emitter& e);
  // In the body.
  Value tree(Emitter& e, const std::vector<std::string>& spans, const std::vector<SourceRange>& ranges);

  [[nodiscard]] bool empty() const { return roots_.empty(); }
  void open(const SpanPair& pair, Word site, Word is_tail_call) const;
  void close(SpanPair& pair, Emitter& exit) const;

 private:
  struct Root {
    Tree tree;
    Address at_entry;  // these two are in the span's frame
    Address at_return;
    Address value;
  };

  std::vector<TreeRequest>& requests_;
  const void* probe_;
  std::vector<Root> roots_;
};

}  // namespace sonde::lower
