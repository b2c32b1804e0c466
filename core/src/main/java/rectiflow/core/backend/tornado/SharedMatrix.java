package rectiflow.core.backend.tornado;

import java.util.function.BinaryOperator;

/**
 * An operand of a warp's multiplication, in shared memory: rows of A, or columns of B, by depth.
 *
 * @param locate the address of a row and a depth
 * @param isDepthContiguous whether each aligned run of 8 depths is contiguous and 16-byte aligned
 */
record SharedMatrix(BinaryOperator<IntValue> locate, boolean isDepthContiguous) {
  /** The row pitch at which fragments load without bank conflicts. */
  static int selectPitch(int length, boolean isDepthContiguous) {
    return isDepthContiguous ? length + 4 : length | 8;
  }

  /** A matrix whose lines are {@code pitch} floats apart. */
  static SharedMatrix createPitched(IntValue start, int pitch, boolean isDepthContiguous) {
    return new SharedMatrix(
        (row, depth) ->
            start.plus(
                isDepthContiguous ? row.times(pitch).plus(depth) : depth.times(pitch).plus(row)),
        isDepthContiguous);
  }

  SharedMatrix shift(IntValue firstRow, IntValue firstDepth) {
    return new SharedMatrix(
        (row, depth) -> locate.apply(row.plus(firstRow), depth.plus(firstDepth)),
        isDepthContiguous);
  }
}
