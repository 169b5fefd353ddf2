// Variables of many kinds, for comparing sonde with gdb.
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#define KEPT __attribute__((noinline))

namespace shop {

volatile long sink;
KEPT void use(long value) { sink = value; }

struct Tag {};
struct Item {
  int price;
  short count;
};

struct Cart : Tag {
  KEPT long add(Item item, Tag /*unused*/, bool is_gift) {
    long cost = is_gift ? 0 : item.price * item.count;
    use(cost);
    items.push_back(item);
    long size = items.size();
    use(size);
    return cost + size + is_gift;
  }

  std::vector<Item> items;
};

KEPT long total(const Cart& cart, std::unique_ptr<int> discount, int tax) {
  long sum = 0;
  for (const Item& item : cart.items) {
    long cost = item.price * item.count;
    sum += cost;
    use(cost);
  }
  long net = sum - *discount;
  use(net);
  return net + tax + cart.items.size();
}

KEPT std::string describe(std::string_view name, unsigned width, long serial) {
  std::string text(name);
  size_t before = text.size();
  use(before);
  text.resize(width, '.');
  use(serial + before + width);
  return text;
}

}  // namespace shop

int main(int argc, char** /*argv*/) {
  shop::Cart cart;
  for (int turn = argc; turn < argc + 2; ++turn) {
    shop::use(cart.add({250 * turn, static_cast<short>(-turn)}, {}, turn % 2 == 0));
    shop::use(shop::total(cart, std::make_unique<int>(turn), 19 * turn));
    shop::use(shop::describe(std::string_view("rye bread").substr(turn), 12 + turn, -turn).size());
  }
}
