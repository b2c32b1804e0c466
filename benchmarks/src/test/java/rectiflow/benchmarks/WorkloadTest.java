package rectiflow.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import rectiflow.core.backend.Backend;
import rectiflow.core.tensor.Shape;
import rectiflow.flows.Trainer;
import rectiflow.nn.model.ClassicUNet;

class WorkloadTest {
  @Test
  void trainsAndSamplesParsedNetwork() {
    Workload workload = Workload.parse("classic:3x8x4:2:5:3");
    assertThat(workload.network()).isEqualTo(new ClassicUNet(Shape.of(3, 8, 4), 2, 5));
    try (Backend backend = Backend.best();
        Trainer trainer = workload.trainer(backend)) {
      assertThat(trainer.step()).isPositive();
      assertThat(trainer.getExampleCount()).isEqualTo(3);
      assertThat(workload.sampler(backend, 1).draw(3).shape()).isEqualTo(Shape.of(3, 3, 8, 4));
    }
  }
}
