package rectiflow.apps.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.ResourceLock;
import org.junit.jupiter.api.parallel.Resources;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.apps.run.SavedModel;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Tensor;
import rectiflow.nn.weights.Weights;

/** Uses a run that the command line made as another program would. */
class LibraryTest extends CommandFixture {
  private static final Pattern EXAMPLE =
      Pattern.compile("^```java\\n(.*?)^```", Pattern.DOTALL | Pattern.MULTILINE);

  /** The declarations that the manual's code fragments assume. */
  private static final String CONTEXT =
      """
      import rectiflow.apps.run.SavedModel;
      import rectiflow.apps.data.*;
      import rectiflow.apps.data.load.*;
      import rectiflow.apps.eval.*;
      import rectiflow.apps.train.*;
      import rectiflow.flows.eval.*;
      import rectiflow.flows.model.*;
      import rectiflow.flows.objective.*;
      import rectiflow.core.backend.*;
      import rectiflow.core.graph.*;
      import rectiflow.core.tensor.*;
      import rectiflow.flows.*;
      import rectiflow.flows.coupling.*;
      import rectiflow.flows.data.*;
      import rectiflow.flows.path.*;
      import rectiflow.flows.solver.*;
      import rectiflow.nn.layer.*;
      import rectiflow.nn.model.*;
      Dataset data = Dataset.of(
          Tensor.generate(Shape.of(10, 1, 4, 4), i -> i % 7 / 7.0), IntStream.range(0, 10).toArray());
      """;

  private Path run;

  @BeforeEach
  void train() throws IOException {
    Files.writeString(
        directory.resolve("t.csv"),
        "island,species,mass\nDream,Adelie,3700\nBiscoe,Gentoo,5100\nBiscoe,Adelie,3500\n");
    runSuccessfully(
        "train --data $/t.csv --label species --steps 20 --width 8 --no-report --out $/runs/penguins-1");
    run = directory.resolve("runs/penguins-1");
  }

  static Stream<String> examples() throws IOException {
    List<String> examples = new ArrayList<>();
    try (Stream<Path> docs = Files.list(Path.of("../docs"))) {
      for (Path page :
          Stream.concat(
                  Stream.of(
                      Path.of("../README.md"),
                      Path.of("src/test/resources/format-1/library-examples.md")),
                  docs.filter(file -> file.toString().endsWith(".md")).sorted())
              .toList()) {
        EXAMPLE
            .matcher(Files.readString(page))
            .results()
            .forEach(block -> examples.add(block.group(1)));
      }
    }
    return examples.stream();
  }

  @ParameterizedTest(name = "{index}")
  @MethodSource("examples")
  void manualExampleCompilesAndRuns(String example) throws Exception {
    String quick =
        example
            .replaceAll("Budget\\.\\w+\\([^)]*\\)", "Budget.steps(2)")
            .replace("Path.of(\"", "Path.of(\"" + directory + "/");
    Path source =
        Files.writeString(
            directory.resolve("Example.java"),
            quick.contains("void main(")
                ? quick
                : CONTEXT + "void main() throws Exception {\n" + quick + "}");
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int status =
        ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                null,
                errors,
                "-proc:none",
                "-cp",
                System.getProperty("java.class.path"),
                source.toString());
    assertThat(status).as(errors.toString(UTF_8)).isZero();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {directory.toUri().toURL()})) {
      Constructor<?> constructor = loader.loadClass("Example").getDeclaredConstructor();
      Method main = constructor.getDeclaringClass().getDeclaredMethod("main");
      constructor.setAccessible(true);
      main.setAccessible(true);
      main.invoke(constructor.newInstance());
    }
  }

  @Test
  void savedModelSamplesMatchCommandOutput() throws IOException {
    runSuccessfully("sample $/runs/penguins-1 --class Gentoo --seed 3 --count 5 --out $/x.csv");
    try (SavedModel model = SavedModel.open(run)) {
      assertThat(model.classes()).containsExactly("Adelie", "Gentoo");
      assertThat(
              Stream.concat(
                      Stream.of(model.columns()),
                      model.rows(model.sampler("Gentoo").seed(3), 5).stream())
                  .map(row -> String.join(",", row)))
          .containsExactlyElementsOf(Files.readAllLines(directory.resolve("x.csv")));
    }
  }

  @Test
  void concurrentSamplingMatchesSequentialSampling() throws Exception {
    try (SavedModel model = SavedModel.open(run, () -> Backends.open("cpu", 2));
        ExecutorService threads = Executors.newFixedThreadPool(6)) {
      IntFunction<Tensor> draw = seed -> model.sampler().seed(seed).draw(20 + seed);
      List<Future<Tensor>> together =
          threads.invokeAll(
              IntStream.range(0, 24)
                  .<Callable<Tensor>>mapToObj(seed -> () -> draw.apply(seed))
                  .toList());
      for (int seed = 0; seed < together.size(); seed++) {
        assertThat(together.get(seed).get()).isEqualTo(draw.apply(seed));
      }
    }
  }

  @Test
  @ResourceLock(Resources.GLOBAL) // It finds threads by name.
  void closeStopsThreadsAndReleasesWeights() throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    SavedModel model = SavedModel.open(run, () -> Backends.open("cpu", 3));
    List<Thread> helpers =
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> !before.contains(thread) && thread.getName().startsWith("rectiflow"))
            .toList();
    WeakReference<Weights> weights = new WeakReference<>(model.flow().weights());
    model.sampler().seed(0).draw(1);
    model.close();
    System.gc();

    assertThat(weights.get()).isNull();
    assertThat(helpers)
        .hasSize(2)
        .allSatisfy(thread -> assertThat(thread.join(Duration.ofSeconds(10))).isTrue());
    assertThatThrownBy(model::sampler).hasMessage("the model is closed");
  }
}
