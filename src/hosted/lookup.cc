#include "connector/dimension.h"
#include "core/batch_data.h"
#include "core/schema.h"
#include "hosted/hosted.h"

namespace tailrace::hosting {
namespace {

class DimensionLookup final : public TaskWith<Lookup> {
 public:
  DimensionLookup(DimensionView view, JobContext job)
      : TaskWith(std::move(job)),
        view_(std::move(view)),
        dimension_(OpenDimension(view_, context())) {
    for (const std::string& name : view_.request.key)
      key_.push_back(FieldOf(view_.request.columns, name));
  }

  Found Find(ArrowArray* keys) override {
    const Matches matches = dimension_->Find(ImportChecked(keys, key_));
    Found found{Publish(ChangeBatch(matches.rows)), {}};
    found.ranges.reserve(2 * matches.ranges.size());
    for (const auto [first, count] : matches.ranges)
      found.ranges.insert(found.ranges.end(), {first, count});
    return found;
  }

 private:
  const DimensionView view_;
  const std::unique_ptr<Dimension> dimension_;
  Schema key_;
};

}  // namespace

std::unique_ptr<Lookup> MakeLookup(DimensionView view, JobContext context) {
  return std::make_unique<DimensionLookup>(std::move(view), std::move(context));
}

}  // namespace tailrace::hosting
