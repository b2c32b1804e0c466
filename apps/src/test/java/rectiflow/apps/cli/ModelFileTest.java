package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.apps.data.array.Npy;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.Budget;
import rectiflow.flows.Flow;
import rectiflow.flows.FlowFile;
import rectiflow.flows.Training;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;

/** The library and the command line read each other's model files. */
class ModelFileTest extends CommandFixture {
  private final Backend backend = Backends.open("cpu", 1);

  @BeforeEach
  void writeTable() throws IOException {
    Files.writeString(
        directory.resolve("t.csv"), "x,kind,y\n510.5,a,2.5\n490.5,b,1.5\n501.5,a,7.5\n");
  }

  @AfterEach
  void closeBackend() {
    backend.close();
  }

  static Stream<Training> listTrainings() {
    Network network = new Mlp(Shape.of(2), 2, 8, 2);
    return Stream.of(
        Flow.training(network),
        Flow.training(network)
            .path(FlowPath.cosine())
            .predict(Prediction.DATA)
            .coupling(Coupling.optimalTransport())
            .labelDropout(0),
        Flow.training(network).objective(Objective.consistency(3)));
  }

  @ParameterizedTest
  @MethodSource("listTrainings")
  void libraryModelIsSampledAndImportedWhole(Training training) throws IOException {
    Dataset data =
        Dataset.of(Tensor.generate(Shape.of(4, 2), i -> 900 + i), new int[] {0, 1, 0, 1});
    Flow flow = training.fit(data, Budget.steps(3), backend);
    FlowFile.write(flow, directory.resolve("m.safetensors"));
    Tensor expected = flow.sampler().seed(4).draw(5);

    runSuccessfully("sample $/m.safetensors --count 5 --seed 4 --backend cpu --out $/x.npy");
    assertThat(Npy.read(directory.resolve("x.npy"))).isEqualTo(expected);

    runSuccessfully(
        "train --data $/t.csv --label kind --init $/m.safetensors --steps 0 --no-report --out $/run");
    Flow imported = FlowFile.read(directory.resolve("run/model.safetensors"), backend);
    assertThat(imported.sampler().seed(4).draw(5)).isEqualTo(expected);
    assertThat(imported.formulation())
        .usingRecursiveComparison()
        .ignoringFields("path")
        .isEqualTo(flow.formulation());
    assertThat(imported.schema().classNames()).containsExactly("a", "b");
  }

  @Test
  void runModelIsRewrittenByTheLibraryByteForByte() throws IOException {
    runSuccessfully(
        "train --data $/t.csv --label kind --width 4 --steps 2 --time discrete --no-report --out $/run");
    FlowFile.write(
        FlowFile.read(directory.resolve("run/model.safetensors"), backend),
        directory.resolve("m.safetensors"));
    runSuccessfully("sample $/run --class b --count 3 --out $/run.csv");
    runSuccessfully("sample $/m.safetensors --class b --count 3 --out $/file.csv");

    assertThat(directory.resolve("m.safetensors"))
        .hasSameBinaryContentAs(directory.resolve("run/model.safetensors"));
    assertThat(directory.resolve("file.csv")).hasSameBinaryContentAs(directory.resolve("run.csv"));
    assertRejected("eval $/m.safetensors", "--data");
  }

  @Test
  void importRejectsAnotherSource() {
    runSuccessfully(
        "train --data moons --source spirals --width 4 --steps 1 --no-report --out $/run");

    assertRejected(
        "train --data moons --init $/run/model.safetensors --steps 0 --out $/copy",
        "name it with --source");
  }
}
