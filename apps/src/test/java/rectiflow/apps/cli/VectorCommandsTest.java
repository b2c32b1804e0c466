package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import rectiflow.apps.IdxFiles;
import rectiflow.apps.data.array.Npy;
import rectiflow.apps.io.AtomicFile;
import rectiflow.apps.run.RunDirectory;
import rectiflow.core.random.RandomStream;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.data.Normalizer;

class VectorCommandsTest extends CommandFixture {
  @BeforeEach
  void writeTable() throws IOException {
    RandomStream random = RandomStream.of(0, "table");
    Stream<String> rows =
        IntStream.range(0, 600)
            .mapToObj(i ->
                (4000 + 1000 * (i % 2) + 100 * random.normal(i))
                    + ","
                    + (i % 2 == 0 ? "=small" : "large")
                    + ","
                    + 0.01 * random.normal(-i));
    Files.write(
        directory.resolve("t.csv"), Stream.concat(Stream.of("mass,kind,tilt"), rows).toList());
  }

  @Test
  void sampledTablePreservesHeaderAndUnits() throws IOException {
    runSuccessfully("train --data $/t.csv --label kind --steps 400 --width 32 --out $/run");
    assertThat(runSuccessfully("sample $/run --count 400 --out $/x.csv").err())
        .contains("100 evaluations");
    assertThat(Files.readAllLines(directory.resolve("x.csv")))
        .startsWith("mass,kind,tilt")
        .hasSize(401);
    for (String[] kind : new String[][] {{"'=small", "4000"}, {"large", "5000"}}) {
      double mean =
          readCells("x.csv")
              .filter(row -> row[1].equals(kind[0]))
              .mapToDouble(row -> Double.parseDouble(row[0]))
              .average()
              .orElseThrow();
      assertThat(mean).isCloseTo(Double.parseDouble(kind[1]), within(50.0));
    }
    assertThat(List.of("samples.png", "trajectories.png"))
        .allSatisfy(name -> assertThat(readImage("run/" + name).getWidth()).isEqualTo(600));
    assertThat(countFrames("run/trajectory.gif")).isEqualTo(17);
    assertRejected("sample $/run --out $/t.csv", "will not be overwritten");
  }

  @Test
  void invertThenSampleRoundTripsTable() throws IOException {
    runSuccessfully(
        "train --data $/t.csv --label kind --steps 200 --width 32 --no-report --path ve --predict data --out $/run");
    runSuccessfully("invert $/run --data $/t.csv --count 5 --tolerance 1e-6 --out $/noise.csv");
    runSuccessfully("sample $/run --from $/noise.csv --tolerance 1e-6 --out $/back.csv");
    assertThat(readColumn("back.csv", 0))
        .containsExactly(Arrays.copyOf(readColumn("t.csv", 0), 5), within(1.0));
  }

  @Test
  void inversionPreservesClassesAndSourceColumnsForSampling() throws IOException {
    Files.write(
        directory.resolve("s.csv"),
        Stream.concat(Stream.of("p,q"), readCells("t.csv").map(row -> row[0] + "," + row[2]))
            .toList());
    runSuccessfully(
        "train --data $/t.csv --label kind --source $/s.csv --steps 100 --width 16 --no-report --out $/run");
    Files.writeString(
        directory.resolve("two.csv"), "mass,kind,tilt\n5050,large,0\n4950,large,0.01\n");
    runSuccessfully("invert $/run --data $/two.csv --out $/start.csv");
    assertThat(directory.resolve("start.csv")).content().startsWith("p,kind,q\n");
    runSuccessfully("sample $/run --from $/start.csv --out $/back.csv");
    assertThat(readColumn("back.csv", 0)).containsExactly(new double[] {5050, 4950}, within(5.0));
    Files.writeString(directory.resolve("s.csv"), "price,size\n1,2\n");
    assertRejected("sample $/run --out $/x.csv", "requires [p, q]");
  }

  @Test
  void weightsInitializeTrainingOnAnotherTableButImportIsRejected() throws IOException {
    runSuccessfully("train --data $/t.csv --label kind --steps 1 --no-report --out $/run");
    Files.writeString(directory.resolve("far.csv"), "mass,kind,tilt\n9e5,emu,7\n7e5,large,7\n");
    String again =
        "train --data $/far.csv --label kind --init $/run/model.safetensors --no-report --out $/next --steps ";
    assertRejected(again + 0, "the weights have the classes");
    runSuccessfully(again + 1);
    Normalizer normalizer =
        new RunDirectory(directory.resolve("next")).readConfig().model().flow().normalizer();
    assertThat(List.of(normalizer.getMean(0), normalizer.getMean(1))).containsExactly(8e5, 7.0);
    assertRejected("likelihood $/next --data $/far.csv", "constant");
  }

  @Test
  void likelihoodHasOneRowPerExampleForAnyColumnOrder() throws IOException {
    runSuccessfully(
        "train --data $/t.csv --label kind --steps 600 --width 32 --no-report --out $/run");
    Files.write(
        directory.resolve("moved.csv"),
        Stream.concat(
                Stream.of("tilt,mass,kind"),
                readCells("t.csv").map(row -> row[2] + "," + row[0] + "," + row[1]))
            .toList());
    runSuccessfully("likelihood $/run --data $/t.csv --out $/a.csv");
    runSuccessfully("likelihood $/run --data $/moved.csv --out $/b.csv");
    assertThat(directory.resolve("a.csv"))
        .hasSameBinaryContentAs(directory.resolve("b.csv"))
        .content()
        .startsWith("log_likelihood\n");
    assertThat(Arrays.stream(readColumn("a.csv", 0)).average().orElseThrow())
        .isCloseTo(-Math.log(2 * Math.PI * Math.E * 100 * 0.01), within(0.2));
    Files.writeString(directory.resolve("other.csv"), "mass,height,kind\n1,2,large\n");
    assertRejected("likelihood $/run --data $/other.csv", "requires [mass, tilt]");
  }

  @Test
  void defaultSolverKeepsTailStartPointsNearData() throws IOException {
    runSuccessfully("train --data spirals --unconditional --no-report --backend cpu --out $/run");
    Tensor ring =
        Tensor.generate(
            Shape.of(500, 2), i -> 5 * (i % 2 == 0 ? Math.cos(i / 2) : Math.sin(i / 2)));
    AtomicFile.write(directory.resolve("ring.npy"), out -> Npy.write(ring, out));
    runSuccessfully("sample $/run --from $/ring.npy --out $/x.npy");
    assertThat(Npy.read(directory.resolve("x.npy")).toArray())
        .usingComparatorWithPrecision(10f)
        .containsOnly(0);
  }

  @Test
  void imagesSupportBitsPerDimensionAndTranslation() throws IOException {
    IdxFiles.writeDataset(directory.resolve("data"));
    runSuccessfully(
        "train --data $/data --width 4 --batch 4 --steps 3 --no-report --path vp --predict noise --out $/run");
    assertThat(runSuccessfully("likelihood $/run --data $/data --steps 2 --out $/l.csv").out())
        .contains("bits per dimension");
    assertThat(Files.readAllLines(directory.resolve("l.csv")))
        .startsWith("log_likelihood,bits_per_dimension")
        .hasSize(5);
    runSuccessfully(
        "train --data $/data --source $/data --coupling paired --width 4 --batch 4 --steps 1 --no-report --out $/pairs");
    runSuccessfully("sample $/pairs --count 4 --steps 1 --out $/drawn.npy");
    runSuccessfully("sample $/pairs --from $/data --steps 1 --out $/given.npy");
    assertThat(Npy.read(directory.resolve("given.npy")).shape()).isEqualTo(Shape.of(12, 1, 8, 4));
  }

  @ParameterizedTest
  @ValueSource(strings = {"moons", "eight-gaussians", "checkerboard", "spirals", "s-curve"})
  void builtInDatasetCanBeSource(String name) throws IOException {
    runSuccessfully(
        "train --data moons --source "
            + name
            + " --path bridge --coupling sinkhorn --coupling-batch 40 --time u-shaped --batch 16 --steps 2 --no-report --out $/run");
    runSuccessfully("sample $/run --count 20 --trajectories --solver heun --steps 2 --out $/x.png");
    assertThat(readImage("x.png").getWidth()).isEqualTo(600);
    assertRejected("sample $/run --solver sde --out $/x.png", "score");
    assertRejected("likelihood $/run --data moons", "density");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --data $/t.csv --label species                           | no column 'species'
          --data moons --label species                             | no column 'species'
          --data moons --model classic                             | needs images
          --data moons --predict noise --coupling ot               | independent pairs
          --data moons --coupling paired                           | need a source dataset
          --data $/t.csv --label kind --source moons --coupling paired | as many sources
          --data moons --source digits                             | source has 1x28x28
          --data moons --path vp --sigma-min 0.1                   | only to --path linear
          --data moons --coupling ot --coupling-batch 99999        | at most
          """)
  void rejectsIncompatibleOptions(String options, String cause) {
    assertRejected("train --out $/run " + options, cause);
    assertThat(directory.resolve("run")).doesNotExist();
  }

  private Stream<String[]> readCells(String name) throws IOException {
    return Files.readAllLines(directory.resolve(name)).stream()
        .skip(1)
        .map(line -> line.split(","));
  }

  private double[] readColumn(String name, int index) throws IOException {
    return readCells(name).mapToDouble(row -> Double.parseDouble(row[index])).toArray();
  }
}
