package rectiflow.flows.coupling;

import java.util.Arrays;
import rectiflow.core.random.RandomStream;

/**
 * Solves the linear assignment problem by shortest augmenting paths. Each column has a price (its
 * dual variable), and each assigned row has a column of minimum reduced cost. Any initial prices
 * give the optimum; those from an epsilon-scaling auction keep the paths short.
 */
final class LinearAssignmentSolver implements TransportSolver {
  private static final int FREE = -1;
  private static final int INITIAL_EPSILON = CostMatrix.MAX_COST / 64;
  private static final int EPSILON_RATIO = 5;

  /** The lower bound of epsilon is about this factor times MAX_COST / rowCount^2. */
  private static final int FINAL_EPSILON_FACTOR = 8;

  private final int[] price;
  private final int[] rowOfColumn;
  private final int[] distance;

  /** Each column's reduced cost or tentative distance; {@code MAX_VALUE} once it is reached. */
  private final int[] reducedCosts;

  /** A mask: {@code MAX_VALUE} for reached columns, and {@code MIN_VALUE} for the others. */
  private final int[] reached;

  /** The rows that the search has visited; {@code offset} holds the cost offset of each. */
  private final int[] visited;

  private final int[] offset;

  LinearAssignmentSolver(int capacity) {
    price = new int[capacity];
    rowOfColumn = new int[capacity];
    distance = new int[capacity];
    reducedCosts = new int[capacity];
    reached = new int[capacity];
    visited = new int[capacity];
    offset = new int[capacity];
  }

  @Override
  public void match(CostMatrix costs, RandomStream random, long position, int[] columnOfRow) {
    int count = costs.count;
    Arrays.fill(price, 0, count, 0);
    for (int epsilon = INITIAL_EPSILON;
        count > 1
            && epsilon > CostMatrix.MAX_COST / ((long) count * count / FINAL_EPSILON_FACTOR + 1);
        epsilon /= EPSILON_RATIO) {
      runAuction(costs.rows, count, epsilon);
    }
    Arrays.fill(rowOfColumn, 0, count, FREE);
    for (int row = 0; row < count; row++) {
      augmentFromRow(row, costs.rows, count, columnOfRow);
    }
  }

  /**
   * Each row bids for its minimum-cost column, raises that cost to epsilon above its second
   * minimum, and displaces the assigned row.
   */
  private void runAuction(int[][] costs, int count, int epsilon) {
    Arrays.fill(rowOfColumn, 0, count, FREE);
    for (int first = 0; first < count; first++) {
      for (int row = first; row != FREE; ) {
        int minCost = computeReducedCosts(costs[row], count);
        int column = findMinColumn(minCost, count);
        int previousPrice = price[column];
        price[column] = previousPrice - 4 * CostMatrix.MAX_COST;
        int secondMinCost = computeReducedCosts(costs[row], count);
        price[column] = previousPrice - (secondMinCost - minCost + epsilon);
        int displacedRow = rowOfColumn[column];
        rowOfColumn[column] = row;
        row = displacedRow;
      }
    }
    for (int column = count - 1; column >= 0; column--) {
      price[column] -= price[0];
    }
  }

  /** Runs Dijkstra's search from {@code newRow} to a free column, and augments along the path. */
  private void augmentFromRow(int newRow, int[][] costs, int count, int[] columnOfRow) {
    Arrays.fill(distance, 0, count, Integer.MAX_VALUE);
    Arrays.fill(reached, 0, count, Integer.MIN_VALUE);
    int visitedCount = 0;
    int column = FREE;
    for (int row = newRow; row != FREE; row = rowOfColumn[column]) {
      visited[visitedCount] = row;
      offset[visitedCount] =
          visitedCount == 0 ? 0 : distance[column] - costs[row][column] + price[column];
      column = findMinColumn(relaxRow(costs[row], offset[visitedCount], count), count);
      reached[column] = Integer.MAX_VALUE;
      visitedCount++;
    }
    int length = distance[column];
    // Predecessors are recomputed along the path only, to keep the relaxation loop simple.
    for (int step = visitedCount; step > 0; ) {
      step = 0;
      while (offset[step] + costs[visited[step]][column] - price[column] != distance[column]) {
        step++;
      }
      int row = visited[step];
      int previousColumn = columnOfRow[row];
      columnOfRow[row] = column;
      rowOfColumn[column] = row;
      column = previousColumn;
    }
    updatePrices(length, count);
  }

  // Each loop below is simple enough for the JIT compiler to vectorise.

  private int computeReducedCosts(int[] costs, int count) {
    int minCost = Integer.MAX_VALUE;
    for (int column = 0; column < count; column++) {
      int value = costs[column] - price[column];
      reducedCosts[column] = value;
      minCost = Math.min(minCost, value);
    }
    return minCost;
  }

  /** Relaxes the edges of one row, and returns the minimum distance of an unreached column. */
  private int relaxRow(int[] costs, int rowOffset, int count) {
    int minCost = Integer.MAX_VALUE;
    for (int column = 0; column < count; column++) {
      int shortest = Math.min(distance[column], rowOffset + costs[column] - price[column]);
      int value = Math.max(shortest, reached[column]);
      distance[column] = shortest;
      reducedCosts[column] = value;
      minCost = Math.min(minCost, value);
    }
    return minCost;
  }

  /** Returns a column at {@code minCost}, preferably a free one. High bits rank the others last. */
  private int findMinColumn(int minCost, int count) {
    int index = Integer.MAX_VALUE;
    for (int column = 0; column < count; column++) {
      int isHigher = Math.min(reducedCosts[column], minCost + 1) - minCost;
      int isTaken = Math.min(rowOfColumn[column] - FREE, 1);
      index = Math.min(index, column | (isHigher << 30) | (isTaken << 29));
    }
    return index & ((1 << 29) - 1);
  }

  private void updatePrices(int length, int count) {
    for (int column = 0; column < count; column++) {
      price[column] += Math.min(0, distance[column] - length);
    }
  }
}
