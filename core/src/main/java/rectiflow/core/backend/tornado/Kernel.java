package rectiflow.core.backend.tornado;

import java.util.List;

/**
 * The code of one launch: consecutive ranges of blocks run its branches. Its parameters are the
 * kernel context, the table of base addresses and {@code arrayCount} float arrays.
 */
record Kernel(List<Branch> branches, int arrayCount) {
  /**
   * A body that runs once for each of {@code rowCount} rows of the table.
   *
   * @param arrayOfSlot for each slot of the body, the index of its array among the parameters
   */
  record Branch(KernelBody body, List<Integer> arrayOfSlot, int rowCount) {}

  int getThreadCount() {
    return branches.getFirst().body.threadCount();
  }

  int countBlocks() {
    return branches.stream().mapToInt(branch -> branch.body.blockCount() * branch.rowCount).sum();
  }

  int getSharedSize() {
    return branches.stream().mapToInt(branch -> branch.body.sharedSize()).max().orElseThrow();
  }
}
