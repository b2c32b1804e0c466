package rectiflow.apps.config;

/**
 * Checksums of what a run is trained on; empty for what it does not have.
 *
 * @param data of the examples and their classes
 * @param source of the source dataset
 * @param init of the initial weights
 */
public record Fingerprints(String data, String source, String init) {}
