#include <arrow/type.h>

#include <vector>

#include "postgres/codec/array.h"
#include "postgres/codec/column_decoder.h"
#include "postgres/codec/offsets.h"

namespace tailrace::postgres {
namespace {

int DepthOf(const DataType& type) {
  return type.id() == DataType::Id::kList ? 1 + DepthOf(type.children().front().type) : 0;
}

/// Reads an array of n dimensions as lists nested n deep.
class ListDecoder final : public ColumnDecoder {
 public:
  explicit ListDecoder(const Conversion& conversion)
      : ColumnDecoder(conversion.declared),
        format_(conversion.format),
        delimiter_(conversion.source.delimiter),
        levels_(DepthOf(conversion.declared)),
        element_decoder_(MakeColumnDecoder({conversion.source, conversion.format,
                                            ElementOf(conversion.declared), conversion.zone})) {}

 private:
  void AppendValues(CellColumn cells) override {
    levels_.front().Append(cells.size(), [&](int64_t row) {
      return cells[row].has_value() ? AppendArray(cells[row].bytes()) : 0;
    });
    element_decoder_->Append({elements_.cells().data(), 1, std::ssize(elements_.cells())});
    elements_.Clear();
  }

  /// Gives the length of the outermost dimension.
  int32_t AppendArray(std::string_view bytes) {
    const ArrayShape shape = format_ == Format::kBinary ? elements_.AppendBinary(bytes)
                                                        : elements_.AppendText(bytes, delimiter_);
    if (shape.dimensions == 0) return 0;
    if (shape.dimensions != std::ssize(levels_)) {
      Refuse({"an array with another number of dimensions"});
    }
    int64_t lists = shape.lengths[0];
    for (size_t level = 1; level < levels_.size(); ++level) {
      lists = levels_[level].Append(lists, [&](int64_t) { return shape.lengths.at(level); });
    }
    return shape.lengths[0];
  }

  void FinishValues(arrow::ArrayData& array) override { FinishLevel(array, 0); }

  void FinishLevel(arrow::ArrayData& lists, size_t level) {
    lists.buffers.push_back(levels_[level].Finish());
    if (level + 1 == levels_.size()) {
      lists.child_data = {element_decoder_->Finish()};
      return;
    }
    lists.child_data = {arrow::ArrayData::Make(lists.type->field(0)->type(),
                                               levels_[level + 1].size(), {nullptr}, 0)};
    FinishLevel(*lists.child_data.front(), level + 1);
  }

  Format format_;
  char delimiter_;
  std::vector<Offsets> levels_;
  ArrayElements elements_;
  std::unique_ptr<ColumnDecoder> element_decoder_;
};

}  // namespace

std::unique_ptr<ColumnDecoder> MakeListDecoder(const Conversion& conversion) {
  return std::make_unique<ListDecoder>(conversion);
}

}  // namespace tailrace::postgres
