package rectiflow.apps.terminal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class ProgressBarTest {
  private final StringWriter output = new StringWriter();
  private final AtomicLong clock = new AtomicLong();

  @Test
  void printsPeriodicPlainLinesWithoutTerminal() {
    ProgressBar bar = new ProgressBar(new PrintWriter(output, true), false, clock::get);
    clock.set(30_000_000_000L);
    assertThat(bar.isDue()).isTrue();
    bar.update(0.25, "loss 0.1");
    assertThat(bar.isDue()).isFalse();
    assertThat(output.toString().lines()).containsExactly(" 25%  loss 0.1  1:30 left");
  }

  @Test
  void etaOfResumedJobUsesProgressSinceRestart() {
    ProgressBar bar = new ProgressBar(new PrintWriter(output, true), false, clock::get);
    bar.restartAt(0.5);
    clock.set(30_000_000_000L);
    bar.update(0.75, "x");
    assertThat(output.toString()).contains("0:30 left");
  }

  @Test
  void redrawsOneLineOnTerminalAndErasesItForMessages() {
    ProgressBar bar = new ProgressBar(new PrintWriter(output, true), true, clock::get);
    clock.set(4_000_000_000_000L);
    bar.update(0.5, "x");
    bar.printLine("saved");
    assertThat(output.toString())
        .isEqualToIgnoringNewLines("\r\033[K[########--------]  50%  x  1:06:40 left\r\033[Ksaved");
  }
}
