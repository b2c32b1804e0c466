package rectiflow.benchmarks;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.ObjectMapper;

/** Runs the Python scripts of the {@code peer} directory with a given number of threads. */
record PythonRunner(String python, Path directory, int threads) {
  /** The JSON lines that a script prints. */
  List<JsonNode> run(String script, List<String> arguments)
      throws IOException, InterruptedException {
    return readResults(start(script, arguments));
  }

  Process start(String script, List<String> arguments) throws IOException {
    ProcessBuilder builder =
        new ProcessBuilder(
                Stream.concat(
                        Stream.of(python, directory.resolve(script).toString()), arguments.stream())
                    .toList())
            .redirectError(ProcessBuilder.Redirect.INHERIT);
    builder.environment().put("OMP_NUM_THREADS", Integer.toString(threads));
    builder.environment().put("MKL_NUM_THREADS", Integer.toString(threads));
    return builder.start();
  }

  /** The JSON lines that a script has still to print. */
  static List<JsonNode> readResults(Process process) throws IOException, InterruptedException {
    List<JsonNode> lines = process.inputReader().lines().map(new ObjectMapper()::readTree).toList();
    if (process.waitFor() != 0) {
      throw new IOException(
          "PyTorch failed. --gpu needs a CUDA build of it; on a CPU without a C++ compiler, use --modes eager,channels-last");
    }
    return lines;
  }
}
