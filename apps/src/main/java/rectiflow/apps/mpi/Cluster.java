package rectiflow.apps.mpi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;
import rectiflow.apps.terminal.Plurals;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Team;

/**
 * The processes that run one command. Only the root (rank 0) writes files and shows progress. Every
 * rank must call the collective methods, in the same order.
 */
public final class Cluster {
  /** A single process. */
  public static final Cluster SINGLE_PROCESS = new Cluster(Team.ALONE, "", "");

  /** A supplier that may throw {@link IOException}. */
  @FunctionalInterface
  public interface IoSupplier<T> {
    /** Computes the result. */
    T run() throws IOException;
  }

  private final Team team;
  private final List<String> hostNames;
  private final int sameAffinityCount;

  Cluster(Team team, String hostName, String affinity) {
    this.team = team;
    hostNames = allGather(team, hostName);
    sameAffinityCount =
        Collections.frequency(allGather(team, hostName + affinity), hostName + affinity);
  }

  /** Returns the process group for data-parallel training and sampling. */
  public Team team() {
    return team;
  }

  /** Whether this process has rank 0. */
  public boolean isRoot() {
    return team.rank() == 0;
  }

  /** Returns the zero-based rank of this process among those on its host. */
  public int getLocalRank() {
    return Collections.frequency(hostNames.subList(0, team.rank()), hostNames.get(team.rank()));
  }

  /** Divides {@code coreCount} among the processes with the same host and CPU affinity. */
  public int divideCores(int coreCount) {
    return Math.max(1, coreCount / sameAffinityCount);
  }

  /** Returns the suffix for the root's device description; empty for a single process. */
  public String describe() {
    return team.size() == 1
        ? ""
        : String.format(
            Locale.ROOT,
            ", in the first of %d processes on %s",
            team.size(),
            Plurals.format(Set.copyOf(hostNames).size(), "machine"));
  }

  /** Blocks until every rank has called this method. */
  public void awaitBarrier() {
    team.sum(new float[1]);
  }

  /** Runs {@code supplier} on the root only, and returns its result on every rank. */
  public String broadcast(IoSupplier<String> supplier) throws IOException {
    return allGather(team, isRoot() ? supplier.run() : "").getFirst();
  }

  /** Acquires {@code lock} on the root only. Every rank blocks until it is held. */
  public Closeable lockOnRoot(IoSupplier<Closeable> lock) throws IOException {
    Closeable held = isRoot() ? lock.run() : () -> {};
    awaitBarrier();
    return held;
  }

  /** Runs {@code supplier} on the root, which fills the cache, and then on the other ranks. */
  public <T> T runOnRootFirst(IoSupplier<T> supplier) throws IOException {
    if (!isRoot()) {
      awaitBarrier();
    }
    T result = supplier.run();
    if (isRoot()) {
      awaitBarrier();
    }
    return result;
  }

  /** Throws unless every rank passes the same {@code text}. {@code description} names it. */
  public void requireSame(String description, String text) {
    List<String> texts = allGather(team, text);
    for (int rank = 1; rank < texts.size(); rank++) {
      if (!texts.get(rank).equals(texts.getFirst())) {
        throw new InvalidInputException(
            "the processes have different %s: '%.500s' in process 0 on %s, but '%.500s' in process %d on %s; give all of them the same command and the same files",
            description,
            texts.getFirst(),
            hostNames.getFirst(),
            texts.get(rank),
            rank,
            hostNames.get(rank));
      }
    }
  }

  /**
   * All-gathers {@code text} with an all-reduce, which is exact because other ranks contribute 0.
   */
  private static List<String> allGather(Team team, String text) {
    byte[] localBytes = text.getBytes(UTF_8);
    float[] lengths = new float[team.size()];
    lengths[team.rank()] = localBytes.length;
    team.sum(lengths);
    int[] offsets = new int[team.size() + 1];
    for (int rank = 0; rank < team.size(); rank++) {
      offsets[rank + 1] = offsets[rank] + (int) lengths[rank];
    }
    float[] values = new float[offsets[team.size()]];
    IntStream.range(0, localBytes.length)
        .forEach(i -> values[offsets[team.rank()] + i] = localBytes[i]);
    team.sum(values);
    byte[] bytes = new byte[values.length];
    IntStream.range(0, bytes.length).forEach(i -> bytes[i] = (byte) values[i]);
    List<String> texts = new ArrayList<>();
    for (int rank = 0; rank < team.size(); rank++) {
      texts.add(new String(bytes, offsets[rank], offsets[rank + 1] - offsets[rank], UTF_8));
    }
    return texts;
  }
}
