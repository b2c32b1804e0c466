package rectiflow.flows;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import rectiflow.core.InvalidInputException;
import rectiflow.core.backend.Backend;
import rectiflow.core.backend.Backends;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.Tensor;
import rectiflow.flows.coupling.Coupling;
import rectiflow.flows.data.Dataset;
import rectiflow.flows.data.Source;
import rectiflow.flows.model.CustomParts;
import rectiflow.flows.model.FlowConfig;
import rectiflow.flows.objective.Objective;
import rectiflow.flows.objective.Times;
import rectiflow.flows.path.FlowPath;
import rectiflow.flows.path.Prediction;
import rectiflow.nn.model.Mlp;
import rectiflow.nn.model.Network;
import rectiflow.nn.weights.Weights;

class FlowFileTest {
  private static final Dataset DATA =
      Dataset.of(
          Tensor.generate(Shape.of(8, 2), i -> i % 2 == 0 ? 1000 + 50 * i : -0.01 * i),
          new int[] {0, 1, 0, 1, 0, 1, 0, 1});
  private static final Network NETWORK = new Mlp(DATA.shape(), 2, 8, 2);
  private static final FlowPath EASED =
      FlowPath.of((t, source, data, position) ->
          Arrays.setAll(position, i -> source[i] + t * (2 - t) * (data[i] - source[i])));

  private final Backend backend = Backends.open("cpu", 1);
  private Path file;

  @BeforeEach
  void chooseFile(@TempDir Path directory) {
    file = directory.resolve("flow.safetensors");
  }

  @AfterEach
  void closeBackend() {
    backend.close();
  }

  static Stream<FlowPath> listBuiltInPaths() {
    return Stream.of(
        FlowPath.linear(),
        FlowPath.linear(0.05),
        FlowPath.cosine(),
        FlowPath.variancePreserving(),
        FlowPath.varianceExploding(),
        FlowPath.bridge(0.3));
  }

  static Stream<Training> listTrainings() {
    return Stream.concat(
        listBuiltInPaths().map(path -> Flow.training(NETWORK).path(path)),
        Stream.of(
            Flow.training(NETWORK)
                .predict(Prediction.DATA)
                .coupling(Coupling.sinkhorn(0.5))
                .labelDropout(0),
            Flow.training(NETWORK).objective(Objective.consistency(3)),
            Flow.training(NETWORK)
                .times(Times.discrete(7))
                .adjustSampling(sampling -> sampling.withGuidance(2))));
  }

  @ParameterizedTest
  @MethodSource("listTrainings")
  void builtInModelIsReadFromItsFileAlone(Training training) throws IOException {
    Flow expected = writeFlow(training);
    Flow actual = FlowFile.read(file, backend);

    assertThat(actual.sampler().seed(0).draw(6)).isEqualTo(expected.sampler().seed(0).draw(6));
    assertThat(actual.network()).isEqualTo(NETWORK);
    assertThat(actual.sampling()).isEqualTo(expected.sampling());
    assertThat(actual.formulation())
        .usingRecursiveComparison()
        .ignoringFields("path")
        .isEqualTo(expected.formulation());
    assertThat(actual.testLoss(DATA, 8, 8)).isEqualTo(expected.testLoss(DATA, 8, 8));
  }

  @Test
  void suppliedComponentsMustMatchFile() throws IOException {
    Flow flow = writeFlow(Flow.training(NETWORK).path(FlowPath.cosine()));

    assertThat(
            FlowFile.read(file, NETWORK, FlowPath.cosine(), Source.gaussian(), backend)
                .sampler()
                .seed(0)
                .draw(2))
        .isEqualTo(flow.sampler().seed(0).draw(2));
    assertThatThrownBy(
            () -> FlowFile.read(file, NETWORK, FlowPath.linear(), Source.gaussian(), backend))
        .hasMessageContaining("another path");
    assertThatThrownBy(
            () -> FlowFile.read(file, NETWORK, FlowPath.cosine(), Source.of(DATA), backend))
        .hasMessageContaining("from noise");
    assertThatThrownBy(() ->
            FlowFile.read(file, CustomParts.NONE.withObjective(Objective.consistency(2)), backend))
        .hasMessageContaining("was trained with");
    assertThatThrownBy(() -> FlowFile.read(file, new Mlp(DATA.shape(), 2, 9, 2), backend))
        .hasMessageContaining("hidden.0");
    assertThatThrownBy(() -> FlowFile.write(flow, file))
        .isInstanceOf(FileAlreadyExistsException.class);
  }

  @Test
  void customPathAndSourceDatasetMustBeSupplied() throws IOException {
    Flow flow = writeFlow(Flow.training(NETWORK).path(EASED).source(DATA));
    Source source = Source.of(DATA.withoutLabels());

    assertThat(FlowFile.read(file, NETWORK, EASED, source, backend).sampler().seed(0).draw(4))
        .isEqualTo(flow.sampler().seed(0).draw(4));
    assertThatThrownBy(() -> FlowFile.read(file, backend)).hasMessageContaining("custom path");
    Sampler sampler =
        FlowFile.read(file, CustomParts.NONE.withPath(EASED), backend).sampler().seed(0);
    assertThatThrownBy(() -> sampler.draw(1)).hasMessageContaining("source dataset");
  }

  @ParameterizedTest
  @MethodSource("listBuiltInPaths")
  void format1ProbeIdentifiesABuiltInPath(FlowPath path) {
    FlowPath.Point point = new FlowPath.Point(1);
    point.source[0] = 0.3f;
    point.data[0] = 0.7f;
    point.noise[0] = 1;
    List<Double> probe = new ArrayList<>();
    for (double time : new double[] {0.2, 0.5, 0.9}) {
      path.evaluate(time, point);
      probe.add(point.position[0]);
    }
    String json =
        """
        {"centres":[5],"units":[2],"prediction":"VELOCITY","pairs":"OPTIMAL_TRANSPORT","regularisation":0.0,
         "knowsNoClass":false,"fromNoise":true,"pathProbe":%s,"goal":"FLOW","fewSteps":0}\
        """
            .formatted(probe);

    FlowConfig flow =
        FlowFile.readMetadata(new Weights(Map.of(), Set.of(), Map.of("rectiflow.flow", json)), file)
            .flow();

    assertThat(flow.path().type()).isEqualTo(path.type());
    assertThat(flow.path().sigma()).isCloseTo(path.sigma(), within(1e-9));
    assertThat(flow.coupling()).isEqualTo(Coupling.optimalTransport());
  }

  @Test
  void newerOrIncompleteMetadataIsRejected() {
    Map.of(
            "{\"format_version\":3}",
            "upgrade",
            "{\"format_version\":2}",
            "'network' is missing",
            "null",
            "is corrupt",
            "{",
            "not valid JSON")
        .forEach((json, cause) ->
            assertThatThrownBy(() ->
                    FlowFile.readMetadata(
                        new Weights(Map.of(), Set.of(), Map.of("rectiflow", json)), file))
                .isInstanceOf(InvalidInputException.class)
                .hasMessageContaining(cause));
  }

  private Flow writeFlow(Training training) throws IOException {
    Flow flow = training.fit(DATA, Budget.steps(5), backend);
    FlowFile.write(flow, file);
    return flow;
  }
}
