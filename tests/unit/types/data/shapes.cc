enum Tint { kDark = -2, kBright = 200 };

struct Base {
  long id;
};

struct Shape : Base {
  static int count;
  char name[8];
  short grid[2][3];
  unsigned on : 1;
  int trim : 5;
  union {
    int whole;
    short half;
  };
  Tint tint;
  Shape* next;
};

extern "C" long measure(const Shape& shape, double scale, unsigned char sides) {
  return shape.id + static_cast<long>(scale) + sides;
}

int main() { return static_cast<int>(measure(Shape{}, 0, 0)); }
