// Finds the interpreter, then the thread's state in it, and then follows that thread's frames. Nothing here
// depends on Python's version: the runtime has put an abi::PythonLayout beside the interpreter's table.

#include "lower/stacks/python.h"

#include <cstddef>

#include "arch/arch.h"
#include "lower/stacks/copies.h"
#include "lower/stacks/rules.h"
#include "lower/stacks/subject.h"
#include "lower/values/events.h"

namespace sonde::lower {
namespace {

using abi::PythonCode;
using abi::UnwindCache;
using Layout = abi::PythonLayout;
using State = WalkState;

constexpr uint32_t kMostThreads = 16384;
constexpr uint64_t kLongestCopy = 64 << 10;
constexpr uint32_t kHashAfterLength = 8;
constexpr uint32_t kPartsOfCode = 4;  // its name, its file, its lines, and then the abi::PythonCode
constexpr uint64_t kBufferMask = 255;
static_assert(sizeof(State::buffer) > kBufferMask + 8);

Word field(const Walk& walk, Word object, uint32_t Layout::* member) {
  return walk.read_word(walk.e.add(object, walk.layout(member)));
}

// Gives 1 if the walk's mapping is that of an interpreter.
void build_open_interpreter(const Walk& walk) {
  Emitter& s = walk.e;
  const Word layout = find_node(walk, abi::kInterpreterNode);
  s.leave_if(s.equal(layout, 0), 0);
  s.copy(walk.at(&State::code) + offsetof(PythonCode, layout), Emitter::at(layout), sizeof(Layout));
  const Word runtime = s.add(walk[&State::bias], walk.layout(&Layout::runtime));
  walk.set(&State::interpreter, field(walk, runtime, &Layout::runtime_interpreters));
  s.leave(1);
}

// The walk has come to the interpreter, unless it has ended in code that Python may have called. Then the
// interpreter is where an earlier walk has found it, or else it may be the program itself.
Word find_interpreter(const Walk& walk) {
  Emitter& e = walk.e;
  const Address is_found = e.word_slot("is_python", 0);
  e.keep_in_frame(is_found);
  const auto with_guess = [&](const std::function<void(Address)>& use) {
    with_cache(e, [&](Address cache) {
      use(cache_slot(e, cache + offsetof(UnwindCache, interpreters), mix(e, 0, walk[&State::image_time]),
                     UnwindCache::kInterpreters));
    });
  };
  e.when(
      walk[&State::ending],
      [&] { with_guess([&](Address guess) { walk.set(&State::host, e.load(guess)); }); },
      [&] { walk.set(&State::host, walk[&State::pc]); });
  e.loop(2, [&](Word) {
    e.when(find_mapping(walk, walk[&State::host]), [&] {
      e.store(is_found, walk.call("open_interpreter", build_open_interpreter));
      e.when(e.load(is_found), [&] {
        with_guess([&](Address guess) {
          e.when(e.less(e.subtract(walk[&State::end], walk[&State::start]),
                        e.subtract(e.load(guess), walk[&State::start])),
                 [&] { e.store(guess, walk[&State::host]); });
        });
        e.leave(1);
      });
    });
    walk.set(&State::host, peek_field(e, walk[&State::memory], "struct mm_struct", "start_code"));
  });
  return e.load(is_found);
}

// Looks at one thread state: first at the one that this thread had last time, and then at each of each
// interpreter. Gives 1 at the end, and has then set `frame` if the thread runs Python.
void build_try_thread(const Walk& walk) {
  Emitter& s = walk.e;
  const Word thread = walk[&State::thread];
  s.when(s.equal(thread, 0), [&] {
    const Word interpreter = walk[&State::interpreter];
    s.leave_if(s.equal(interpreter, 0), 1);
    walk.set(&State::thread, field(walk, interpreter, &Layout::interpreter_threads));
    walk.set(&State::interpreter, field(walk, interpreter, &Layout::interpreter_next));
    walk.set(&State::is_guess, 0);
    s.leave(0);
  });
  s.when(s.less(s.subtract(walk[&State::thread_id], field(walk, thread, &Layout::thread_id)),
                arch::kThreadHeaderSize),
         [&] {
           s.when(walk.layout(&Layout::c_frame),
                  [&] { walk.set(&State::c_frame, field(walk, thread, &Layout::c_frame)); });
           const Word holder =
               s.select(walk.layout(&Layout::is_frame_in_c_frame), walk[&State::c_frame], thread);
           walk.set(&State::frame, field(walk, holder, &Layout::thread_frame));
           // A state without frames may be one that is over, or that this thread has made for another.
           s.leave_if(walk[&State::frame], 1);
         });
  walk.set(&State::thread, 0);
  s.when(s.equal(walk[&State::is_guess], 0),
         [&] { walk.set(&State::thread, field(walk, thread, &Layout::thread_next)); });
}

void find_thread(const Walk& walk) {
  Emitter& e = walk.e;
  // Python knows a thread by pthread_self().
  walk.set(&State::thread_id, load_field_of(e, task_at_hand(e), arch::kThreadPointerField));
  const auto with_guess = [&](const std::function<void(Address)>& use) {
    with_cache(e, [&](Address cache) {
      use(cache_slot(e, cache + offsetof(UnwindCache, python_threads),
                     load_field_of(e, task_at_hand(e), "pid", 4), UnwindCache::kPythonThreads));
    });
  };
  with_guess([&](Address guess) { walk.set(&State::thread, e.load(guess)); });
  walk.set(&State::is_guess, 1);
  e.loop(kMostThreads, [&](Word) { e.leave_if(walk.call("try_python_thread", build_try_thread), 1); });
  e.when(e.equal(walk[&State::is_guess], 0),
         [&] { with_guess([&](Address guess) { e.store(guess, walk[&State::thread]); }); });
}

// These two read a struct into the walk's buffer, and then one of its members.
void read_struct(const Walk& walk, Word address, uint32_t Layout::* size) {
  Emitter& s = walk.e;
  const Word bytes = s.add(s.bit_and(s.opaque(s.subtract(walk.layout(size), 1)), kBufferMask), 1);
  s.when(walk.read(walk.at(&State::buffer), bytes, address), [&] {
    walk.set(&State::frame, 0);
    walk.set(&State::has_gap, 1);
    s.leave(abi::kCutMark);
  });
}

Word member(const Walk& walk, uint32_t Layout::* offset, uint32_t size = 8, bool is_signed = false) {
  Emitter& s = walk.e;
  return s.load(s.indexed(walk.at(&State::buffer), s.bit_and(s.opaque(walk.layout(offset)), kBufferMask)),
                size, is_signed);
}

void note_end_of_call(const Walk& walk, Word frame) {
  Emitter& s = walk.e;
  const Word entry = walk.layout(&Layout::entry);
  const Word mark = member(walk, &Layout::frame_entry, 1);
  s.when(
      s.equal(entry, Layout::kShim + 0),
      [&] {
        walk.set(&State::host, frame);
        walk.set(&State::ends_call, s.less(Layout::kShimOwner - 1, mark));
        s.leave_if(walk[&State::ends_call], 0);
      },
      [&] {
        walk.set(&State::host, walk[&State::c_frame]);
        walk.set(&State::ends_call, s.bit_or(s.equal(entry, Layout::kEveryFrame + 0), mark));
        s.when(walk[&State::ends_call], [&] {
          walk.set(&State::c_frame, field(walk, walk[&State::host], &Layout::c_frame_previous));
        });
      });
}

// Gives the word of the frame at hand, or 0 if it is one of the interpreter's own, and moves on to its
// caller.
void build_take_frame(const Walk& walk) {
  Emitter& s = walk.e;
  constexpr uint64_t kReferenceTags = 7;
  const Address code = walk.at(&State::index);
  const Address position = s.slot("position", 8);
  const Word frame = walk[&State::frame];
  read_struct(walk, frame, &Layout::frame_size);
  walk.set(&State::frame, member(walk, &Layout::frame_previous));
  note_end_of_call(walk, frame);
  s.store(code, s.bit_and(member(walk, &Layout::frame_code), ~kReferenceTags));
  s.store(position, member(walk, &Layout::frame_position));
  const Word copy = member(walk, &Layout::frame_copy, 4);

  read_struct(walk, s.load(code), &Layout::code_size);
  const Word name = member(walk, &Layout::code_name);
  const Word file = member(walk, &Layout::code_file);
  s.leave_if(s.equal(name, file), 0);  // the code that checks what __init__ has returned
  s.store(walk.in_code(&PythonCode::name), name);
  s.store(walk.in_code(&PythonCode::file), file);
  s.store(walk.in_code(&PythonCode::lines), member(walk, &Layout::code_lines));
  s.store(walk.in_code(&PythonCode::first_line), member(walk, &Layout::code_first_line, 4));

  // Memory is soon used again, so the addresses alone would not tell code that comes and goes apart.
  Word hash = walk.read_word(s.add(s.add(name, walk.layout(&Layout::object_length)), kHashAfterLength));
  hash = mix(s, mix(s, hash, walk[&State::image_time]), s.load(code));
  for (const auto part : {&PythonCode::name, &PythonCode::file, &PythonCode::lines, &PythonCode::first_line})
    hash = mix(s, hash, s.load(walk.in_code(part)));
  s.store(walk.in_code(&PythonCode::id),
          s.bit_or(s.bit_and(hash, ~(abi::kTagMask | abi::kPythonPositionMask)), abi::kPythonTag));

  const auto start_of_bytecode = [&] {
    return s.choose(
        walk.layout(&Layout::code_copies),
        [&] {
          return walk.read_word(s.add(member(walk, &Layout::code_copies), s.multiply(s.add(copy, 1), 8)));
        },
        [&] { return s.add(s.load(code), walk.layout(&Layout::code_bytecode)); });
  };
  const Word offset = s.choose(
      walk.layout(&Layout::code_bytecode), [&] { return s.subtract(s.load(position), start_of_bytecode()); },
      [&] { return s.extend(s.load(position), 4, true); });
  // It is negative in a frame that has not begun.
  const Word bounded = s.at_most(s.select(s.is_negative(offset), 0, offset), abi::kPythonPositionMask);
  s.leave(s.bit_or(s.load(walk.in_code(&PythonCode::id)), bounded));
}

// Either of two neighbouring slots may hold an id, so that two that meet need not be sent by turns.
void with_sent_code(const Walk& walk,
                    const std::function<void(Word id, Address first, Address second)>& use) {
  Emitter& e = walk.e;
  with_cache(e, [&](Address cache) {
    const Word id = e.load(walk.in_code(&PythonCode::id));
    const Address pair = cache_slot(e, cache + offsetof(UnwindCache, sent_code), e.shift_right(id, 20),
                                    UnwindCache::kSentCode / 2, 16);
    use(id, pair, pair + 8);
  });
}

// One turn of sending a code object that the runtime may not know. Its names must outlive the process.
void send_code(const Walk& walk, Address piece) {
  Emitter& e = walk.e;
  e.when(e.less(walk[&State::copy_from], walk[&State::copy_end]), [&] {
    send_next_piece(walk, piece, e.load(walk.in_code(&PythonCode::id)));
    e.leave(0);
  });
  const Word left = e.subtract(walk[&State::parts_to_send], 1);
  walk.set(&State::parts_to_send, left);
  e.when(left, [&] {
    const Word index = e.bit_and(e.opaque(e.subtract(left, 1)), 3);
    const Word object = e.load(e.indexed(walk.in_code(&PythonCode::name), e.multiply(index, 8)));
    const Word is_table = e.equal(left, kPartsOfCode - 1);
    const Word size =
        e.multiply(field(walk, object, &Layout::object_length), e.select(is_table, 1, sizeof(char32_t)));
    walk.set(&State::copy_from, object);
    walk.set(&State::copy_end,
             e.add(e.add(object, walk.layout(&Layout::unicode_size)), e.at_most(size, kLongestCopy)));
    e.leave(0);
  });
  const Word is_lost = send_record(e, {.kind = Action::Kind::kPythonCode}, walk.at(&State::code_header),
                                   sizeof(abi::RecordHeader) + sizeof(PythonCode));
  e.leave_if(is_lost, 0);
  with_sent_code(walk, [&](Word id, Address first, Address second) {
    e.store(second, e.load(first));
    e.store(first, id);
  });
}

void add_frame(const Walk& walk, Address words, uint32_t capacity) {
  Emitter& e = walk.e;
  const auto word_at = [&](Word index) {
    return e.indexed(words, e.multiply(e.at_most(index, capacity - 1), 8));
  };
  const auto push = [&](Word word) {
    const Word count = walk[&State::python_count];
    e.store(word_at(count), word);
    walk.set(&State::python_count, e.add(count, 1));
  };
  const Word word = walk.call("take_python_frame", build_take_frame);
  e.when(word, [&] {
    e.when(e.equal(walk[&State::open_call], 0), [&] {
      push(abi::kInNoFrame);
      walk.set(&State::open_call, walk[&State::python_count]);
    });
    push(word);
    e.leave_if(e.equal(word, abi::kCutMark), 1);
    with_sent_code(walk, [&](Word id, Address first, Address second) {
      e.when(e.bit_and(e.not_equal(e.load(first), id), e.not_equal(e.load(second), id)),
             [&] { walk.set(&State::parts_to_send, kPartsOfCode); });
    });
  });
  e.leave_if(e.equal(walk[&State::ends_call], 0), 0);
  e.leave_if(e.equal(walk[&State::open_call], 0), 0);
  e.store(word_at(e.subtract(walk[&State::open_call], 1)), e.bit_and(walk[&State::host], abi::kInNoFrame));
  walk.set(&State::open_call, 0);
}

}  // namespace

void collect_python_frames(const Walk& walk, Address image, Address words, uint32_t capacity, Address piece) {
  Emitter& e = walk.e;
  constexpr uint32_t kTurnsForFrame = 16;
  static_assert(offsetof(PythonCode, lines) == offsetof(PythonCode, name) + 16);
  e.when(find_interpreter(walk), [&] {
    find_thread(walk);
    e.store(walk.in_code(&PythonCode::pid), e.load(image + offsetof(abi::Image, pid)));
    walk.set(&State::copy_end, 0);
    e.loop((capacity * kTurnsForFrame) + 64, [&](Word) {
      e.when(
          walk[&State::parts_to_send], [&] { send_code(walk, piece); },
          [&] {
            e.leave_if(e.equal(walk[&State::frame], 0), 1);
            e.leave_if(e.less(capacity - 2, walk[&State::python_count]), 1);
            add_frame(walk, words, capacity);
          });
    });
  });
}

}  // namespace sonde::lower
