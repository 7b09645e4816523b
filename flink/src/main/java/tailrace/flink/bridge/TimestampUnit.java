package tailrace.flink.bridge;

import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import tailrace.flink.TailraceException;

/** What Arrow counts a timestamp in: the coarsest unit that holds its precision. */
enum TimestampUnit {
  SECONDS(1),
  MILLIS(1_000),
  MICROS(1_000_000),
  NANOS(1_000_000_000);

  private static final int NANOS_PER_MILLI = 1_000_000;

  private final long perSecond;
  private final long nanosEach;

  TimestampUnit(long perSecond) {
    this.perSecond = perSecond;
    this.nanosEach = 1_000_000_000 / perSecond;
  }

  static TimestampUnit of(LogicalType type) {
    return values()[(LogicalTypeChecks.getPrecision(type) + 2) / 3];
  }

  TimestampData toTimestamp(long ticks) {
    long seconds = Math.floorDiv(ticks, perSecond);
    int nanos = (int) ((ticks - seconds * perSecond) * nanosEach);
    return TimestampData.fromEpochMillis(
        seconds * 1000 + nanos / NANOS_PER_MILLI, nanos % NANOS_PER_MILLI);
  }

  long toTicks(TimestampData time) {
    long seconds = Math.floorDiv(time.getMillisecond(), 1000);
    long millis = time.getMillisecond() - seconds * 1000;
    long nanos = millis * NANOS_PER_MILLI + time.getNanoOfMillisecond();
    try {
      return Math.addExact(Math.multiplyExact(seconds, perSecond), nanos / nanosEach);
    } catch (ArithmeticException e) {
      throw TailraceException.of(
          TailraceException.Kind.DATA,
          time + " is not within 1678 to 2261, as nanoseconds must be. Declare TIMESTAMP(6).");
    }
  }
}
