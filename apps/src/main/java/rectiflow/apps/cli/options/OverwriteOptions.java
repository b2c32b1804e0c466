package rectiflow.apps.cli.options;

import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine.Option;
import rectiflow.apps.run.JobContext;
import rectiflow.core.InvalidInputException;

/** The option that lets {@code --out} replace a file which Rectiflow did not write. */
public final class OverwriteOptions {
  @Option(
      names = "--overwrite",
      description =
          "Replace --out even if Rectiflow did not write it. An input, the run's data and a run's files are never replaced.")
  private boolean isAllowed;

  /** Throws if writing {@code file} would replace something that is not an earlier output. */
  public void checkReplaceable(Path file, JobContext context) throws IOException {
    if (!isAllowed
        && context.cluster().isRoot()
        && Files.isRegularFile(file)
        && !openLedger(context).contains(file)) {
      throw new InvalidInputException(
          "%s exists, and is not an unchanged output of Rectiflow; choose another --out, or add --overwrite",
          file);
    }
  }

  /** Lets a later command replace {@code file}, which this one has written. */
  public void recordOutput(Path file, JobContext context, PrintWriter log) {
    try {
      if (context.cluster().isRoot() && Files.isRegularFile(file)) {
        openLedger(context).add(file);
      }
    } catch (IOException exception) {
      log.println(
          "Cannot record the output in the cache, so replacing it will need --overwrite: "
              + exception);
    }
  }

  private static OutputLedger openLedger(JobContext context) {
    return new OutputLedger(context.resolver().downloads().getOutputLedgerDirectory());
  }
}
