// A bag is a B+ tree whose nodes are values of keyed state. Most are one node, the root, which
// starts with the tree's height, its size and its last page's number. The other nodes are pages,
// under the bag's key and their number.
//
// A node is a run of cells: an item after its length, and the three numbers of a tally. Above the
// leaves, the note is a page's number and the item is the lowest that the page may hold, except
// that the first cell takes all that is lower. Numbers are varints. Nodes are never merged: one
// goes when it is empty.

#include "state/bags.h"

#include <algorithm>
#include <vector>

#include "state/varint.h"

namespace tailrace {
namespace {

constexpr size_t kNodeBytes = 640;

struct Cell {
  static Cell Read(std::string_view& node) {
    const size_t size = ReadVarint(node);
    const std::string_view item(node.data(), size);
    node.remove_prefix(size);
    return {item,
            {static_cast<int64_t>(ReadVarint(node)), static_cast<int64_t>(ReadVarint(node)),
             static_cast<Stamp>(ReadVarint(node))}};
  }

  void AppendTo(std::string& node) const {
    AppendVarint(node, item.size());
    node += item;
    AppendVarint(node, tally.count);
    AppendVarint(node, tally.note);
    AppendVarint(node, tally.added_at);
  }

  std::string_view item;
  Tally tally;
};

/// A node cut around one cell.
struct Cut {
  std::string_view before;
  Cell cell;
  std::string_view after;
};

/// Around the item's cell, or where that belongs.
Cut CutLeaf(std::string_view node, std::string_view item) {
  std::string_view rest = node;
  while (!rest.empty()) {
    std::string_view after = rest;
    const Cell cell = Cell::Read(after);
    const int order = cell.item.compare(item);
    if (order == 0) return {node.substr(0, node.size() - rest.size()), cell, after};
    if (order > 0) break;
    rest = after;
  }
  return {node.substr(0, node.size() - rest.size()), {item, {}}, rest};
}

/// Around the cell whose page the item belongs in.
Cut CutBranch(std::string_view node, std::string_view item) {
  Cut cut{{}, {}, node};
  cut.cell = Cell::Read(cut.after);
  while (!cut.after.empty()) {
    std::string_view after = cut.after;
    const Cell next = Cell::Read(after);
    if (next.item > item) break;
    cut = {node.substr(0, node.size() - cut.after.size()), next, after};
  }
  return cut;
}

/// Where a node that is too large splits, leaving two cells or more on each side; else zero.
size_t Middle(std::string_view node) {
  if (node.size() <= kNodeBytes) return 0;
  std::vector<size_t> starts;
  for (std::string_view rest = node; !rest.empty(); Cell::Read(rest)) {
    starts.push_back(node.size() - rest.size());
  }
  return starts.size() < 4 ? 0 : starts[starts.size() / 2];
}

}  // namespace

class Bags::Tree {
 public:
  Tree(const Bags& bags, const StateKey& key)
      : bags_(bags), key_(key), root_(bags.roots_.Get(key)) {
    if (root_.empty()) return;
    height_ = ReadVarint(root_);
    size_ = ReadVarint(root_);
    last_page_ = ReadVarint(root_);
  }

  int64_t size() const { return static_cast<int64_t>(size_); }

  /// The tree's last use.
  void Update(std::string_view item, absl::FunctionRef<void(Tally&)> change) && {
    thread_local std::string root;
    thread_local std::string value;
    root.clear();
    value.clear();
    if (!Rewrite(root_, height_, item, change, root)) root = root_;
    if (Middle(root) > 0) {
      AppendPages({{}, {1, NewPage()}}, std::exchange(root, {}), root);
      ++height_;
    }
    if (size_ > 0) {
      for (const uint64_t number : {height_, size_, last_page_}) AppendVarint(value, number);
      value += root;
    }
    bags_.roots_.Put(key_, value);
  }

  bool Scan(std::string_view lowest, Visitor visit) const {
    return Scan(root_, height_, lowest, visit);
  }

  std::string_view Last() const {
    std::string_view node = root_;
    for (uint64_t level = height_;; --level) {
      Cell last;
      while (!node.empty()) last = Cell::Read(node);
      if (level == 0) return last.item;
      node = Page(last);
    }
  }

  void ErasePages() { ErasePages(root_, height_); }

 private:
  int64_t NewPage() { return static_cast<int64_t>(++last_page_); }

  std::string PageKey(const Cell& link) const {
    std::string bytes;
    AppendVarint(bytes, link.tally.note);
    return bytes += key_.bytes();
  }

  std::string_view Page(const Cell& link) const {
    return bags_.pages_.Get({PageKey(link), key_.group()});
  }

  void PutPage(const Cell& link, std::string_view node) const {
    bags_.pages_.Put({PageKey(link), key_.group()}, node);
  }

  /// Stores the node as the linked page, and as a new one too if it must split.
  void AppendPages(const Cell& link, std::string_view node, std::string& parent) {
    const size_t middle = Middle(node);
    PutPage(link, middle > 0 ? node.substr(0, middle) : node);
    if (!node.empty()) link.AppendTo(parent);
    if (middle == 0) return;
    std::string_view upper = node.substr(middle);
    const Cell added{Cell::Read(upper).item, {1, NewPage()}};
    PutPage(added, node.substr(middle));
    added.AppendTo(parent);
  }

  /// False if the node stays as it is.
  bool Rewrite(std::string_view node, uint64_t level, std::string_view item,
               absl::FunctionRef<void(Tally&)> change, std::string& rewritten) {
    Cut cut = level == 0 ? CutLeaf(node, item) : CutBranch(node, item);
    if (level == 0) {
      Tally& tally = cut.cell.tally;
      const int64_t old_count = tally.count;
      change(tally);
      if (bags_.stamps_items_ && tally.count > old_count) tally.added_at = bags_.roots_.time();
      size_ += tally.count - old_count;
      rewritten += cut.before;
      if (tally.count > 0) cut.cell.AppendTo(rewritten);
    } else {
      std::string child;
      child.reserve(2 * kNodeBytes);
      if (!Rewrite(Page(cut.cell), level - 1, item, change, child)) return false;
      if (!child.empty() && child.size() <= kNodeBytes) {
        PutPage(cut.cell, child);
        return false;
      }
      rewritten += cut.before;
      AppendPages(cut.cell, child, rewritten);
    }
    rewritten += cut.after;
    return true;
  }

  bool Scan(std::string_view node, uint64_t level, std::string_view lowest, Visitor visit) const {
    if (!lowest.empty()) {
      node.remove_prefix((level == 0 ? CutLeaf : CutBranch)(node, lowest).before.size());
    }
    while (!node.empty()) {
      const Cell cell = Cell::Read(node);
      const bool goes_on = level == 0
                               ? visit(cell.item, cell.tally)
                               : Scan(Page(cell), level - 1, std::exchange(lowest, {}), visit);
      if (!goes_on) return false;
    }
    return true;
  }

  void ErasePages(std::string_view node, uint64_t level) {
    while (level > 0 && !node.empty()) {
      const Cell link = Cell::Read(node);
      ErasePages(Page(link), level - 1);
      PutPage(link, {});
    }
  }

  const Bags& bags_;
  const StateKey& key_;
  std::string_view root_;
  uint64_t height_ = 0;
  uint64_t size_ = 0;
  uint64_t last_page_ = 0;
};

// NOLINTNEXTLINE(*-make-member-function-const): the state that it changes is this object's.
void Bags::Update(const StateKey& key, std::string_view item,
                  absl::FunctionRef<void(Tally&)> change) {
  Tree(*this, key).Update(item, change);
}

int64_t Bags::Add(const StateKey& key, std::string_view item, int64_t count) {
  int64_t before = 0;
  Update(key, item, [&](Tally& tally) {
    before = std::exchange(tally.count, std::max<int64_t>(tally.count + count, 0));
  });
  return before;
}

int64_t Bags::Size(const StateKey& key) const { return Tree(*this, key).size(); }

void Bags::Scan(const StateKey& key, std::string_view lowest, Visitor visit) const {
  Tree(*this, key).Scan(lowest, visit);
}

std::string_view Bags::First(const StateKey& key, std::string_view lowest) const {
  std::string_view first;
  Scan(key, lowest, [&](std::string_view item, const Tally&) {
    first = item;
    return false;
  });
  return first;
}

std::string_view Bags::Last(const StateKey& key) const { return Tree(*this, key).Last(); }

void Bags::Erase(const StateKey& key) {
  Tree(*this, key).ErasePages();
  roots_.Erase(key);
}

void Bags::Clear(int group) {
  roots_.Clear(group);
  pages_.Clear(group);
}

void Bags::ExpireKeys(int group, Stamp cutoff) {
  roots_.Expire(group, cutoff, [&](const StateKey& key) { Tree(*this, key).ErasePages(); });
}

void Bags::ExpireItems(int group, Stamp cutoff) {
  ExpireKeys(group, cutoff);
  std::vector<std::pair<std::string, std::string>> expired;
  roots_.ForEach(group, [&](const StateKey& key, std::string_view) {
    Scan(key, {}, [&](std::string_view item, const Tally& tally) {
      if (tally.added_at < cutoff) expired.emplace_back(key.bytes(), item);
      return true;
    });
  });
  for (const auto& [key, item] : expired) {
    Update({key, group}, item, [](Tally& tally) { tally.count = 0; });
  }
}

}  // namespace tailrace
