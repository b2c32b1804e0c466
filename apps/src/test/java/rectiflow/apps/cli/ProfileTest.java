package rectiflow.apps.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import org.junit.jupiter.api.Test;

class ProfileTest extends CommandFixture {
  @Test
  void profileReportsRunCountAndFlopsPerOp() {
    runSuccessfully(
        "train --data moons --steps 2 --width 96 --no-report --backend cpu --out $/run");
    assertThat(runSuccessfully("train --resume $/run --steps 3 --profile").err())
        .contains("weight of 1x1/1");
    String[] row =
        runSuccessfully(
                "sample $/run --count 500 --steps 200 --backend cpu --profile --out $/x.npy")
            .err()
            .lines()
            .filter(line -> line.endsWith("on 500x1x1x96 to 96"))
            .findFirst()
            .orElseThrow()
            .strip()
            .split(" +", -1);
    // Two layers have this shape, and each midpoint step evaluates them twice.
    assertThat(row[2]).isEqualTo("800");
    double gigaflops = Double.parseDouble(row[0]) * Double.parseDouble(row[3]);
    assertThat(gigaflops / (800 * 2e-9 * 500 * 96 * 96)).isCloseTo(1, within(0.3));
    assertRejected("sample $/run --backend reference --profile --out $/y.npy", "--backend cpu");
  }
}
