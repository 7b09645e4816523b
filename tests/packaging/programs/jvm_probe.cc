// The native half of JvmProbe.java.

#include <jni.h>
#include <tailrace/tailrace.h>

extern "C" JNIEXPORT jlong JNICALL Java_JvmProbe_countLargeOrders(JNIEnv* /*env*/,
                                                                  jclass /*probe*/) {
  // Not pushed down, so that Arrow's kernels and allocator do the work.
  const tailrace::Options options{{"source.binlog", "false"},
                                  {"source.scan.filter-push-down.enabled", "false"}};
  auto rows =
      tailrace::ReadPostgres("", "orders", options).Filter(tailrace::Col("amount") > 100).Execute();
  jlong count = 0;
  // Labelling makes Arrow allocate on the JVM's thread too, and not only on the engine's.
  while (const auto batch = rows.Next()) count += batch->WithRowKind("kind").num_rows();
  return count;
}
