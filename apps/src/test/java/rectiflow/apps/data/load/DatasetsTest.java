package rectiflow.apps.data.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import rectiflow.apps.ImageFiles;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadOptions;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Shape;

/** None of these datasets needs the cache, so the tests leave the user's cache unchanged. */
class DatasetsTest {
  @TempDir Path directory;

  private Path writeTable() throws IOException {
    return Files.writeString(
        directory.resolve("table.csv"),
        "x,y,zone,kind\n0.5,1.5,10,7\n1.5,2.25,20,8\n2.5,0.75,30,7\n3.5,4.5,10,8\n");
  }

  @Test
  void loadsBuiltInDatasetByName() throws IOException {
    DatasetBundle moons = Datasets.load("moons");

    assertThat(moons.name()).isEqualTo("moons");
    assertThat(moons.train().shape()).isEqualTo(Shape.of(2));
  }

  @Test
  void loadsEveryColumnByDefault() throws IOException {
    Path table = writeTable();

    for (DatasetBundle data :
        new DatasetBundle[] {Datasets.load(table), Datasets.load(table.toString())}) {
      assertThat(data.name()).isEqualTo(table.toString());
      assertThat(data.train().stackFirst(1).toArray()).containsExactly(0.5f, 1.5f, 10, 7);
      assertThat(data.classNames()).isEmpty();
    }
  }

  @Test
  void doesNotInterpretPathAsBuiltInName() {
    assertThatThrownBy(() -> Datasets.load(Path.of("moons")))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("does not exist");
  }

  @Test
  void readsClassesFromLabelColumn() throws IOException {
    DatasetBundle data = Datasets.load(writeTable(), LoadOptions.DEFAULT.withLabelColumn("kind"));

    assertThat(data.classNames()).containsExactly("7", "8");
    assertThat(data.train().label(1)).isEqualTo(1);
    assertThat(data.train().shape()).isEqualTo(Shape.of(3));
  }

  @Test
  void rejectsMissingLabelColumn() {
    assertThatThrownBy(
            () -> Datasets.load(writeTable(), LoadOptions.DEFAULT.withLabelColumn("species")))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("species");
  }

  @Test
  void excludesLabelColumnWhenLabelsAreIgnored() throws IOException {
    DatasetBundle data =
        Datasets.load(writeTable(), LoadOptions.DEFAULT.withoutLabels().withLabelColumn("kind"));

    assertThat(data.classNames()).isEmpty();
    assertThat(data.train().stackFirst(1).toArray()).containsExactly(0.5f, 1.5f, 10);
  }

  @Test
  void accumulatesDroppedAndCategoricalColumns() throws IOException {
    LoadOptions options =
        LoadOptions.DEFAULT
            .withDroppedColumns("x")
            .withCategoricalColumns("zone")
            .withDroppedColumns("y")
            .withCategoricalColumns("kind");

    assertThat(Datasets.load(writeTable(), options).train().stackFirst(1).toArray())
        .containsExactly(1, 0, 0, 1, 0);
  }

  @Test
  void rejectsImageSizeForTable() {
    assertThatThrownBy(() -> Datasets.load(writeTable(), LoadOptions.DEFAULT.withImageSize(8, 8)))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("applies only to images");
  }

  @Test
  void resizesImages() throws IOException {
    ImageFiles.write(directory.resolve("a.png"), 5, 5, (y, x) -> 0x204060);

    assertThat(Datasets.load(directory, LoadOptions.DEFAULT.withImageSize(8, 12)).train().shape())
        .isEqualTo(Shape.of(3, 8, 12));
  }
}
