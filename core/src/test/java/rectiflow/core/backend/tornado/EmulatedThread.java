package rectiflow.core.backend.tornado;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import rectiflow.core.backend.tornado.EmulatedApi.Float4;
import rectiflow.core.backend.tornado.EmulatedApi.FloatArray;
import rectiflow.core.backend.tornado.EmulatedApi.MmaShape;

/**
 * The kernel context of one thread, with the fragment layouts of the PTX ISA. An asynchronous copy
 * poisons its target at once and lands only when awaited.
 */
public final class EmulatedThread {
  public final Integer groupIdx;
  public final Integer localIdx;
  EmulatedBlock.State state;
  Object coroutine;

  private final float[] shared;
  private final float[][][] exchange;
  private final int lane;
  private final Deque<List<Runnable>> committedCopies = new ArrayDeque<>(0);
  private List<Runnable> openCopies = new ArrayList<>();
  private int exchangeCount;

  EmulatedThread(int block, int thread, float[] shared, float[][][] exchange) {
    groupIdx = block;
    localIdx = thread;
    lane = thread % WarpTile.WARP_SIZE;
    this.shared = shared;
    this.exchange = exchange;
  }

  public float[] allocateFloatLocalArray(int size) {
    return shared;
  }

  public void localBarrier() {
    state = EmulatedBlock.State.AT_BARRIER;
    EmulatedBlock.suspend();
  }

  public Float4 loadLocalFloat4(float[] tile, int index) {
    return Float4.read(tile, index);
  }

  public void asyncCopyToLocal(float[] tile, int target, FloatArray array, int source) {
    float value = array.get(source);
    tile[target] = Float.NaN;
    openCopies.add(() -> tile[target] = value);
  }

  public void asyncCopyToLocal16(float[] tile, int target, FloatArray array, int source) {
    for (int i = 0; i < 4; i++) {
      asyncCopyToLocal(
          tile,
          EmulatedApi.requireAligned(target) + i,
          array,
          EmulatedApi.requireAligned(source) + i);
    }
  }

  public void asyncCopyCommit() {
    committedCopies.add(openCopies);
    openCopies = new ArrayList<>();
  }

  public void asyncCopyWaitGroup(int pendingCount) {
    while (committedCopies.size() > pendingCount) {
      committedCopies.remove().forEach(Runnable::run);
    }
  }

  public float[] mmaFragment(float value) {
    return new float[] {value, value, value, value};
  }

  /** ldmatrix.x4: lane 8 m + r gives row r of matrix m, and lane 4 r + c receives its column c. */
  public float[] mmaLoadATF32Unrounded(float[] tile, int rowStride, int byteOffset) {
    float[][] addresses =
        exchangeWithWarp(
            new float[] {
              EmulatedApi.requireAligned(
                  byteOffset / Float.BYTES + lane % 16 * rowStride + lane / 16 * 4)
            });
    float[] fragment = new float[4];
    for (int matrix = 0; matrix < 4; matrix++) {
      fragment[matrix] = tile[(int) addresses[8 * matrix + lane / 4][0] + lane % 4];
    }
    return fragment;
  }

  public float[] mmaPairLowTF32(float[] pair) {
    return new float[] {pair[0], pair[1]};
  }

  public float[] mmaPairHighTF32(float[] pair) {
    return new float[] {pair[2], pair[3]};
  }

  public float[] mmaFragmentATF32(float a0, float a1, float a2, float a3) {
    return new float[] {roundToTf32(a0), roundToTf32(a1), roundToTf32(a2), roundToTf32(a3)};
  }

  public float[] mmaFragmentBTF32Unrounded(float b0, float b1) {
    return new float[] {b0, b1};
  }

  public float[] mmaTF32(float[] a, float[] b, float[] sums, MmaShape shape) {
    requireShape(shape, MmaShape.M16N8K8);
    float[] registers = {a[0], a[1], a[2], a[3], b[0], b[1]};
    for (int i = 0; i < registers.length; i++) {
      registers[i] = Float.intBitsToFloat(Float.floatToRawIntBits(registers[i]) & 0xFFFFE000);
    }
    return multiply(registers, 1, sums);
  }

  public int[] mmaFragmentA(int a0, int a1, int a2, int a3) {
    return new int[] {a0, a1, a2, a3};
  }

  public int[] mmaFragmentB(int b0, int b1) {
    return new int[] {b0, b1};
  }

  public float[] mmaBF16(int[] a, int[] b, float[] sums, MmaShape shape) {
    requireShape(shape, MmaShape.M16N8K16);
    float[] halves = new float[12];
    for (int i = 0; i < halves.length; i++) {
      int register = i < 8 ? a[i / 2] : b[i / 2 - 4];
      halves[i] = Float.intBitsToFloat(register >>> 16 * (i % 2) << 16);
    }
    return multiply(halves, 2, sums);
  }

  /**
   * Lane 4 g + t holds A's rows g and g + 8, and B's column g, at its own depths in each half of
   * the depth. Its registers are A's (row g, row g + 8) for each half, and then B's for each half.
   */
  private float[] multiply(float[] registers, int valuesPerRegister, float[] sums) {
    float[][] lanes = exchangeWithWarp(registers);
    float[] result = sums.clone();
    for (int i = 0; i < 4; i++) {
      for (int t = 0; t < 4; t++) {
        float[] ofRow = lanes[lane / 4 * 4 + t];
        float[] ofColumn = lanes[(2 * (lane % 4) + i % 2) * 4 + t];
        for (int half = 0; half < 2; half++) {
          for (int v = 0; v < valuesPerRegister; v++) {
            result[i] +=
                ofRow[(2 * half + i / 2) * valuesPerRegister + v]
                    * ofColumn[(4 + half) * valuesPerRegister + v];
          }
        }
      }
    }
    return result;
  }

  /** A lane is at most one operation ahead of the others, so two buffers suffice. */
  private float[][] exchangeWithWarp(float[] laneValues) {
    float[][] lanes = exchange[exchangeCount++ % 2];
    lanes[lane] = laneValues;
    state = EmulatedBlock.State.AT_WARP_OPERATION;
    EmulatedBlock.suspend();
    return lanes;
  }

  private static void requireShape(MmaShape actual, MmaShape expected) {
    if (actual != expected) {
      throw new IllegalArgumentException("expected shape " + expected + ", got " + actual);
    }
  }

  private static float roundToTf32(float value) {
    return Float.isFinite(value)
        ? Float.intBitsToFloat(Float.floatToRawIntBits(value) + 0x1000)
        : value;
  }
}
