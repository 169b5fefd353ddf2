// Variables of many kinds, for comparing sonde with gdb.
#include <stdint.h>
#include <string.h>

#define KEPT __attribute__((noinline))

struct pair {
  long low;
  int high;
};
struct account {
  short id;
  unsigned flags : 5;
  int delta : 7;
  long balance;
  struct account* next;
};

volatile long sink;

KEPT void use(long value) { sink = value; }

KEPT unsigned checksum(const char* text, size_t size) {
  unsigned sum = 7;
  for (size_t i = 0; i < size; i++) {
    unsigned char byte = text[i];
    sum = sum * 31 + byte;
    use(sum);
  }
  unsigned folded = sum ^ (sum >> 7);
  use(folded);
  return folded + size;
}

KEPT long settle(struct pair range, struct account whole, signed char bias) {
  long width = range.high - range.low;
  use(width);
  struct pair moved = {range.low + bias, range.high * 2};
  use(moved.low);
  long total = whole.balance + width;
  use(total);
  return total + moved.high + moved.low + bias;
}

KEPT long many(int a, short b, long c, unsigned char d, int e, long f, int g, long h) {
  static int calls;
  const int limit = -40;
  calls++;
  long first = a + b;
  use(first);
  int64_t second = c / 3 + d;
  use(second);
  int third = e % 5 + limit;
  use(third);
  return first + second + third + a + b + c + d + e + f + g + h + calls;
}

KEPT int scale(double factor, int count, float offset, int* out) {
  int scaled = count * factor + offset;
  *out = scaled;
  use(scaled);
  int twice = scaled * 2;
  use(twice);
  return twice + count + *out;
}

KEPT long walk(struct account* first, int depth) {
  long sum = 0;
  for (struct account* each = first; each; each = each->next) {
    long depth = each->balance / 2;
    sum += depth;
    use(depth);
  }
  int slot = depth;
  scale(1.5, depth, 2, &slot);
  use(slot);
  return sum + slot + depth + first->id;
}

int main(int argc, char** argv) {
  static struct account last = {2, 17, -3, -900, 0};
  static struct account head = {1, 9, 21, 5000, &last};
  const char* text = argc > 1 ? argv[1] : "rye bread";
  for (int turn = argc; turn < argc + 2; turn++) {
    use(checksum(text + turn, strlen(text) - turn));
    use(settle((struct pair){-turn, 70 + turn}, head, -turn));
    use(many(-turn, -300 * turn, 1L << (40 + turn), 200 + turn, 17 * turn, -6 * turn, 7 * turn, -8 * turn));
    use(walk(turn == argc ? &head : &last, turn + 3));
  }
}
