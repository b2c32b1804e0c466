package rectiflow.apps.run;

/** The entries of a run directory. */
public enum RunFile {
  CONFIG("config.json"),
  MODEL("model.safetensors"),
  CHECKPOINT("checkpoint.safetensors"),
  METRICS("metrics.jsonl"),
  PAIRS("pairs.bin"),
  PAIR_MANIFEST("pairs.json"),
  SAMPLES("samples.png"),
  ANIMATION("trajectory.gif"),
  TRAJECTORIES("trajectories.png"),
  LOSS_CHART("loss.png"),
  QUALITY_CHART("quality.png"),
  NEIGHBORS("neighbours.png"),
  REPORT("report.html"),
  PREVIEWS("previews"),
  REAL_EXAMPLES("previews/real.png"),
  SHORT_ANIMATION("previews/animation.gif");

  final String relativePath;

  RunFile(String relativePath) {
    this.relativePath = relativePath;
  }
}
