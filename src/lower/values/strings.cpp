#include "lower/values/strings.h"

#include <linux/bpf.h>

#include <algorithm>

#include "lower/values/memory.h"
#include "lower/values/storage.h"

namespace sonde::lower {
namespace {

constexpr uint64_t kMostTurns = 1U << 23;
constexpr uint32_t kLargestInlineComparison = 128;

// Not zero if the words in [start, end) differ.
Word difference(Emitter& e, Address a, Address b, uint32_t start, uint32_t end) {
  if (end - start <= kLargestInlineComparison) {
    Word all = 0;
    for (uint32_t at = start; at < end; at += 8)
      all = e.bit_or(all, e.bit_xor(e.load(a + at), e.load(b + at)));
    return all;
  }
  const Address found = e.word_slot("difference", 0);
  const uint32_t words = (end - start) / 8;
  e.loop(words, [&](Word index) {
    const Word offset = e.shift_left(e.at_most(index, words - 1), 3);
    e.when(e.not_equal(e.load(e.indexed(a + start, offset)), e.load(e.indexed(b + start, offset))), [&] {
      e.store(found, 1);
      e.leave(1);
    });
  });
  return e.load(found);
}

// The first `bytes` bytes, which lie within the head of any elastic operand.
Word equal_string_heads(Emitter& e, const Value& a, const Value& b, uint32_t bytes) {
  Word all = 0;
  for (uint32_t offset = 0; offset < bytes; offset += 8) {
    Word word = e.bit_xor(string_word(e, a, offset), string_word(e, b, offset));
    if (bytes - offset < 8) word = e.bit_and(word, (uint64_t{1} << (8 * (bytes - offset))) - 1);
    all = e.bit_or(all, word);
  }
  return e.equal(all, 0);
}

// Bytes up to and including the first that is sure to be zero.
uint32_t telling_bytes(const Value& string) {
  return string.is(Form::kText) ? visible_text(string).size() + 1 : string.type->size + 1;
}

Word equal_bytes(Emitter& e, const Value& a, const Value& b) {
  const Type type = join(e.types, a.type, b.type);
  const bool is_c = type->is(Kind::kArray) || type->is(Kind::kStruct);
  const auto laid_out = [&](const Value& value) {
    return !is_c && value.is(Form::kMemory) && value.type == type ? value : copy_value(e, value, type);
  };
  const Value left = laid_out(a);
  const Value right = laid_out(b);
  const uint32_t size = (type->size + 7) & ~7U;
  const uint32_t head = is_c ? size : short_type(e.types, type)->size;
  const Word same_heads = e.equal(difference(e, left.address, right.address, 0, head), 0);
  if (head == size) return same_heads;
  return e.choose(
      e.bit_and(same_heads, e.equal(is_short(e, left, type), 0)),
      [&] { return e.equal(difference(e, left.address, right.address, head, size), 0); },
      [&] { return same_heads; });
}

// For callers that stop at the first NUL, and so never reach an untouched tail.
Word byte_at(Emitter& e, const Value& string, Word index) {
  const Word hidden = e.opaque(index);
  return e.choose(
      e.less(hidden, string.type->count), [&] { return e.load(e.indexed(string.address, hidden), 1); },
      [] { return Word(0); });
}

}  // namespace

Word equal_values(Emitter& e, const Value& a, const Value& b) {
  if (a.type->is_scalar()) return e.equal(a.word, b.word);
  if (a.type->is_product()) {
    Word all = 1;
    for (size_t i = 0; i < a.type->fields().size(); ++i) {
      all = e.bit_and(all, equal_values(e, part_of(e, a, i), part_for(e, b, a.type, i)));
    }
    return all;
  }
  if (a.is(Kind::kUnwoundStack)) e.note_stack_comparison();
  if (a.is(Kind::kString)) {
    const uint32_t bytes = std::min(telling_bytes(a), telling_bytes(b));
    if (bytes <= kStringHead || (a.is(Form::kText) && b.is(Form::kText)))
      return equal_string_heads(e, a, b, bytes);
  }
  return equal_bytes(e, a, b);
}

Word equal_prefixes(Emitter& e, const Value& a, const Value& b, Word count) {
  const uint64_t telling = std::min(telling_bytes(a), telling_bytes(b));
  if (count.is_constant()) {
    if (count.value() >= telling) return equal_values(e, a, b);
    if (count.value() <= kStringHead) return equal_string_heads(e, a, b, count.value());
  }
  const Value left = in_memory(e, a);
  const Value right = in_memory(e, b);
  const Address same = e.word_slot("same", 1);
  e.loop(e.at_most(count, telling), [&](Word index) {
    const Word character = byte_at(e, left, index);
    e.when(e.not_equal(character, byte_at(e, right, index)), [&] {
      e.store(same, 0);
      e.leave(1);
    });
    e.leave_if(e.equal(character, 0), 1);
  });
  return e.load(same);
}

Word character_at(Emitter& e, const Value& string, Word index) {
  if (string.is(Form::kText) && index.is_constant()) {
    return index.value() < string.text.size() ? static_cast<uint8_t>(string.text[index.value()]) : 0;
  }
  const Value text = in_memory(e, string);
  Word is_there = 1;
  if (!index.is_constant() || index.value() >= kStringHead) {
    is_there =
        e.bit_or(e.less(index, kStringHead), e.equal(is_short(e, text, e.types.string(kStringHead + 8)), 0));
  }
  return e.choose(is_there, [&] { return byte_at(e, text, index); }, [] { return Word(0); });
}

Word string_length(Emitter& e, const Value& string) {
  if (string.is(Form::kText)) return visible_text(string).size();
  const mir::Builder::Scope scope(e);
  const Address copy = e.slot("measured", string.type->count + 1);
  const Word written = e.helper(BPF_FUNC_probe_read_kernel_str,
                                {e.pointer_to(copy), string.type->count + 1, e.pointer_to(string.address)});
  return e.subtract(written, 1);
}

// One loop with two counters, since each nested callback costs one of the kernel's eight call frames.
Word find_in_string(Emitter& e, const Value& haystack, const Value& needle) {
  if (haystack.is(Form::kText) && needle.is(Form::kText)) {
    return visible_text(haystack).find(visible_text(needle));
  }
  const Value text = in_memory(e, haystack);
  const Value wanted = in_memory(e, needle);
  const Address start = e.word_slot("start", 0);
  const Address matched = e.word_slot("matched", 0);
  const Address found = e.word_slot("found", -1);
  const uint64_t turns = uint64_t{text.type->count + 1} * (wanted.type->count + 1);
  e.loop(std::min(turns, kMostTurns), [&](Word) {
    const Word expected = byte_at(e, wanted, e.load(matched));
    e.when(e.equal(expected, 0), [&] {
      e.store(found, e.load(start));
      e.leave(1);
    });
    const Word actual = byte_at(e, text, e.add(e.load(start), e.load(matched)));
    e.leave_if(e.equal(actual, 0), 1);
    e.when(
        e.equal(actual, expected), [&] { e.store(matched, e.add(e.load(matched), 1)); },
        [&] {
          e.store(start, e.add(e.load(start), 1));
          e.store(matched, 0);
        });
  });
  return e.load(found);
}

Value resize_string(Emitter& e, const Value& string, uint32_t capacity, Word limit) {
  const Type type = e.types.string(capacity);
  if (string.is(Form::kText) && limit.is_constant()) {
    Value cut = e.literal(string.text.substr(0, limit.value()));
    cut.type = type;
    return cut;
  }
  if (limit.is_constant() && limit.value() >= string.type->count) return copy_value(e, string, type);
  return read_string(e, locate(e, string), capacity, e.at_most(limit, string.type->count));
}

Value concatenate(Emitter& e, const Value& first, const Value& second) {
  const auto capacity = static_cast<uint32_t>(e.config().max_strlen);
  const Address joined = e.slot("joined", first.type->count + second.type->count + 2);
  e.keep_in_frame(joined);
  const auto append = [&](Word offset, const Value& string) {
    const Address to = e.indexed(joined, e.at_most(offset, first.type->count));
    return read_string_bytes(e, to, string.type->count + 1, locate(e, string));
  };
  append(e.subtract(append(0, first), 1), second);
  return read_string(e, {.address = e.scalar(e.pointer_to(joined)), .space = Space::kKernel}, capacity,
                     capacity);
}

Value name_from_table(Emitter& e, const std::string& table, const std::vector<std::string>& names, Word index,
                      const std::string& fallback) {
  const auto name = [&](uint64_t i) { return i < names.size() && !names[i].empty() ? names[i] : fallback; };
  if (index.is_constant()) return e.literal(name(index.value()));
  size_t longest = fallback.size();
  for (const std::string& one : names) longest = std::max(longest, one.size());
  const Type type = e.types.string(static_cast<uint32_t>(longest + 1));
  std::string rows;
  for (size_t i = 0; i <= names.size(); ++i) {
    rows += name(i);
    rows.resize((i + 1) * type->size);
  }
  const Word offset = e.multiply(e.at_most(index, names.size()), type->size);
  return copy_value(e, memory_value(type, e.indexed(e.unit.read_only("__bt__" + table, rows), offset)), type);
}

}  // namespace sonde::lower
