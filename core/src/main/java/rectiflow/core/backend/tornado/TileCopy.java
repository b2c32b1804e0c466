package rectiflow.core.backend.tornado;

import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Generates a block's cooperative copy of lines of floats into shared memory. */
record TileCopy(int lineCount, int lineLength, int pitch, int width, boolean isAsync) {
  private static final int MAX_UNROLLED_COPIES = 24;

  /** {@code locate} gives the source of a line and an offset in it; invalid ones become zeros. */
  void generate(
      KernelBuilder builder,
      IntValue thread,
      Buffer source,
      IntValue target,
      BiFunction<IntValue, IntValue, Element> locate) {
    int vectorsPerLine = lineLength / width;
    int vectorCount = lineCount * vectorsPerLine;
    int copyCount = Math.ceilDiv(vectorCount, builder.threadCount());
    Consumer<IntValue> copy =
        round -> {
          IntValue vector = round.times(builder.threadCount()).plus(thread);
          builder.runIf(
              vector.isBelow(vectorCount),
              () -> {
                IntValue line = vector.dividedBy(vectorsPerLine);
                IntValue offset = vector.modulo(vectorsPerLine).times(width);
                new Memory(builder)
                    .copyToShared(
                        source,
                        locate.apply(line, offset),
                        target.plus(line.times(pitch)).plus(offset),
                        width,
                        isAsync);
              });
        };
    if (copyCount > MAX_UNROLLED_COPIES) {
      builder.repeat(copyCount, copy);
    } else {
      IntStream.range(0, copyCount).mapToObj(builder::createInt).forEach(copy);
    }
  }
}
