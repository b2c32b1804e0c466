package rectiflow.core.backend.tornado;

import org.apache.commons.math3.util.ArithmeticUtils;

/**
 * How the threads of a map-reduce kernel cover a frame. Each block owns {@code keptTile} kept
 * indices and one part of the reduced axis, which its {@code reducedLanes} lanes stride through.
 */
record BlockLayout(Frame frame, int keptTile, int reducedLanes, int partCount) {
  static final int THREAD_COUNT = 256;

  /** The maximum number of vectors that a thread keeps in registers for each tensor. */
  static final int MAX_RESIDENT_VECTORS = 16;

  /** One 32-byte memory sector. */
  private static final int MIN_KEPT_TILE = 8;

  /** Enough blocks to fill a large GPU. */
  private static final int TARGET_BLOCK_COUNT = 512;

  private static final int MAX_PART_COUNT = 128;
  private static final int BLOCK_SIZE = THREAD_COUNT * KernelBuilder.VECTOR_WIDTH;

  /** The reduced axis is split only if it exceeds the registers and the kept indices are few. */
  static int countParts(Frame frame) {
    int keptCount = frame.getKeptCount();
    int minTile = frame.inner() == 1 ? 1 : Math.min(keptCount, MIN_KEPT_TILE);
    int blockCount = Math.ceilDiv(keptCount, frame.inner() == 1 ? 1 : 2 * MIN_KEPT_TILE);
    if ((long) frame.reduced() * minTile <= MAX_RESIDENT_VECTORS * BLOCK_SIZE
        || 2 * blockCount >= TARGET_BLOCK_COUNT) {
      return 1;
    }
    int maxCount = frame.inner() == 1 ? TARGET_BLOCK_COUNT : MAX_PART_COUNT;
    int usefulCount = Math.ceilDiv(frame.getSize() / blockCount, 4 * BLOCK_SIZE);
    return Math.clamp(Math.min(usefulCount, TARGET_BLOCK_COUNT / blockCount), 2, maxCount);
  }

  /** A layout whose tiles hold whole groups of {@code groupSize} kept indices. */
  static BlockLayout select(Frame frame, int groupSize) {
    int partCount = countParts(frame);
    int length = Math.ceilDiv(frame.reduced(), partCount);
    int keptCount = frame.getKeptCount();
    if (frame.inner() == 1) {
      int vectorCount = Math.ceilDiv(length, Memory.selectWidth(frame.reduced()));
      int lanes =
          Math.clamp(
              Integer.highestOneBit(Math.max(Math.min(vectorCount, 8), vectorCount / 2)),
              1,
              THREAD_COUNT);
      return new BlockLayout(frame, Math.min(keptCount, THREAD_COUNT / lanes), lanes, partCount);
    }
    int width = Memory.selectWidth(frame.inner());
    int unit = ArithmeticUtils.lcm(groupSize, width);
    boolean isResident =
        partCount == 1 && length * MIN_KEPT_TILE <= MAX_RESIDENT_VECTORS * BLOCK_SIZE;
    int tile = Math.ceilDiv(isResident ? MIN_KEPT_TILE : 2 * MIN_KEPT_TILE, unit) * unit;
    while (2 * tile <= THREAD_COUNT
        && isWiderTileBetter(2L * tile * length, keptCount / (2 * tile))) {
      tile *= 2;
    }
    tile = Math.min(tile, Math.ceilDiv(keptCount, unit) * unit);
    return new BlockLayout(frame, tile, Math.min(length, THREAD_COUNT / (tile / width)), partCount);
  }

  private static boolean isWiderTileBetter(long elementsPerBlock, int blockCount) {
    return elementsPerBlock <= 2 * BLOCK_SIZE
        || (elementsPerBlock <= 8 * BLOCK_SIZE && 2 * blockCount >= TARGET_BLOCK_COUNT);
  }

  int getKeptBlockCount() {
    return Math.ceilDiv(frame.getKeptCount(), keptTile);
  }

  /** The consecutive kept indices that a thread handles at once. */
  int getKeptWidth() {
    return Memory.selectWidth(frame.inner());
  }

  /** The consecutive reduced indices that a thread handles at once. */
  int getReducedWidth(int reducedCount) {
    return frame.inner() == 1 ? Memory.selectWidth(reducedCount) : 1;
  }
}
