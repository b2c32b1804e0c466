package rectiflow.core.plan;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** A range of an arena that is live from one step to another, inclusive. Units are floats. */
public final class Allocation {
  private final long size;
  private final int firstStep;
  private int lastStep;
  private long offset;

  /** An allocation that is live only in {@code firstStep}, until it is extended. */
  public Allocation(long size, int firstStep) {
    this.size = size;
    this.firstStep = firstStep;
    lastStep = firstStep;
  }

  /** Keeps the allocation live up to {@code step}. */
  public void extendTo(int step) {
    lastStep = step;
  }

  int lastStep() {
    return lastStep;
  }

  /** The offset that {@link #pack} assigned. */
  public long offset() {
    return offset;
  }

  /**
   * Assigns each allocation, largest first, the lowest offset that overlaps no simultaneously live
   * one. None crosses a multiple of {@code segmentSize}. Returns the end of the arena.
   */
  public static long pack(Collection<Allocation> allocations, long start, long segmentSize) {
    List<Allocation> byOffset = new ArrayList<>();
    long end = start;
    for (Allocation next :
        allocations.stream().sorted(Comparator.comparingLong(each -> -each.size)).toList()) {
      next.moveTo(start, segmentSize);
      for (Allocation other : byOffset) {
        if (other.offset >= next.offset + next.size) {
          break;
        }
        if (other.firstStep <= next.lastStep && next.firstStep <= other.lastStep) {
          next.moveTo(Math.max(next.offset, other.offset + other.size), segmentSize);
        }
      }
      int found =
          Collections.binarySearch(byOffset, next, Comparator.comparingLong(each -> each.offset));
      byOffset.add(found < 0 ? -found - 1 : found, next);
      end = Math.max(end, next.offset + next.size);
    }
    return end;
  }

  private void moveTo(long candidate, long segmentSize) {
    long remaining = segmentSize - candidate % segmentSize;
    offset = size <= remaining ? candidate : candidate + remaining;
  }
}
