// What every `LookupTable` and `Sink` must do.

#include "connector/dimension.h"
#include "source_conformance.h"
#include "support/checks.h"

namespace tailrace::test {
namespace {

using testing::IsEmpty;

TEST_P(LookupConformance, EachKeyGetsItsOwnRowsAndAMissGetsNone) {
  backend().Load(Inserts(1, 900));
  const DimensionView view{backend().MakeSource({})->AsLookupTable(),
                           {IdAndValue(), {"id"}, {Col("value") != 5}},
                           {Col("id"), Col("value")},
                           IdAndValue()};
  const JobContext context;
  Changes keys = Inserts(-50, 1000);
  Append(keys, Inserts(1, 10));
  const Matches matches = OpenDimension(view, context)->Find(FirstColumnOf(ToBatch(keys)).rows());

  for (size_t i = 0; i < keys.size(); ++i) {
    const int64_t id = keys[i].id;
    const auto [first, count] = matches.ranges.at(i);
    EXPECT_EQ(ChangesOf(ChangeBatch(matches.rows).Slice(first, count)),
              Inserts(id, id >= 1 && id <= 900 && id != 5 ? 1 : 0));
  }
}

class Writing {
 public:
  explicit Writing(Backend& backend)
      : sink_(backend.MakeSink()),
        request_{IdAndValue(), ChangeMode::kRetract, /*bounded=*/false},
        writer_(sink_->CreateWriter(request_, {})) {}

  SinkWriter* operator->() const { return writer_.get(); }

  /// Through another instance of the sink, as another process would.
  void Commit(Backend& backend, const Committable& prepared) const {
    if (!prepared.empty()) backend.MakeSink()->Commit(prepared, request_, {});
  }

 private:
  std::shared_ptr<const Sink> sink_;
  WriteRequest request_;
  std::unique_ptr<SinkWriter> writer_;
};

Changes History() {
  return {{kInsert, 3, 30},       {kUpdateBefore, 1, 1}, {kUpdateAfter, 1, 11}, {kDelete, 2, 2},
          {kUpdateBefore, 3, 30}, {kUpdateAfter, 4, 30}, {kDelete, 9, 9},       {kInsert, 2, 22}};
}

Changes Outcome() { return {{kInsert, 1, 11}, {kInsert, 2, 22}, {kInsert, 4, 30}}; }

TEST_P(SinkConformance, ChangesAreDurableOncePreparedAndCommitted) {
  backend().Load(Inserts(1, 2));
  const Writing writer(backend());
  EXPECT_EQ(writer->needs().key, Names{"id"});
  writer->Write(ToBatch(History()));
  writer.Commit(backend(), writer->Prepare());
  EXPECT_EQ(backend().Contents(), Outcome());
  EXPECT_THAT(writer->Prepare(), IsEmpty());
}

}  // namespace
}  // namespace tailrace::test
