package rectiflow.flows.batch;

/**
 * The {@code count} examples from index {@code start} that one process takes of {@code totalCount}.
 */
public record Shard(int start, int count, int totalCount) {}
