package rectiflow.apps.data.image;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import org.junit.jupiter.api.Test;
import rectiflow.apps.ImageFiles;
import rectiflow.apps.data.DatasetBundle;
import rectiflow.apps.data.LoadingFixture;
import rectiflow.core.tensor.Shape;

class ImageDirectoryReaderTest extends LoadingFixture {
  private void writeImages(String... names) throws IOException {
    for (String name : names) {
      ImageFiles.write(directory.resolve(name), 4, 6, (y, x) -> 0x204060);
    }
  }

  @Test
  void subdirectoriesAreClassesAndOnlySkippedImagesAreReported() throws IOException {
    writeImages(
        "10/a.PNG",
        "10/deeper/b.JpEg",
        "9/c.bmp",
        "9/d.GIF",
        "__MACOSX/9/c.png",
        ".cache/e.png",
        "runs/1/samples.png");
    for (String ignoredName :
        List.of(
            ".DS_Store",
            "9/._c.bmp",
            "9/Thumbs.db",
            "notes.txt",
            "runs/1/config.json",
            "runs/1/metrics.jsonl")) {
      Files.writeString(directory.resolve(ignoredName), "not an image");
    }
    DatasetBundle data = load(directory);
    assertThat(data.classNames()).containsExactly("9", "10");
    assertThat(readClassNames(data, data.train())).containsExactly("10", "10", "9", "9");
    assertThat(data.train().shape()).isEqualTo(Shape.of(3, 4, 6));
    assertThat(data.warnings()).isEmpty();
    writeImages("9/scan.tiff");
    Files.copy(directory.resolve("9/scan.tiff"), directory.resolve("9/misnamed.jpg"));
    assertThat(load(directory).warnings())
        .singleElement()
        .asString()
        .contains("Skipped 2 images", "misnamed.jpg");
  }

  @Test
  void namesMatchAcrossUnicodeFormsInAnyLocale() throws IOException {
    // Uses URIs, because the C locale cannot encode these paths.
    for (String name :
        List.of("set/train/caf%C3%A9", "set/train/%E7%8C%AB", "set/val/cafe%CC%81")) {
      ImageFiles.write(Path.of(URI.create(directory.toUri() + name + "/a.png")), 4, 6, (y, x) -> 0);
    }
    writeImages("set/test/unlabelled.png");
    DatasetBundle data = load(directory);
    assertThat(data.classNames()).containsExactly("café", "猫");
    assertThat(readClassNames(data, data.test().orElseThrow())).containsExactly("café");
    assertThat(data.warnings()).containsExactly("Skipped 1 image in test");
  }

  @Test
  void treatsTrainAsClassWithoutTestSplitAndRejectsUnlabelledImages() throws IOException {
    writeImages("bus/a.png", "train/a.png");
    assertThat(load(directory).classNames()).containsExactly("bus", "train");
    writeImages("loose.png");
    assertRejected(directory, "loose.png", "--unconditional");
    assertThat(load(directory, cache, createOptions(false)).train().size()).isEqualTo(3);
    assertThat(load(directory.resolve("bus")).classNames()).isEmpty();
  }

  @Test
  void reportsEveryCorruptImage() throws IOException {
    writeImages("good.png");
    Files.write(directory.resolve("empty.jpg"), new byte[0]);
    Files.writeString(directory.resolve("page.png"), "<html>Not found</html>");
    assertRejected(directory, "empty.jpg is corrupt", "page.png is corrupt");
  }

  @Test
  void reloadingWithInferredShapeGivesSamePixels() throws IOException {
    ImageFiles.write(directory.resolve("a.jpg"), 30, 17, (y, x) -> y * x * 997);
    Files.write(directory.resolve("b.png"), ImageFiles.encodePng(1, 2, 16, 0, "00ff00ff"));
    DatasetBundle data = load(directory);
    assertThat(data.train().shape()).isEqualTo(Shape.of(3, 17, 17));
    assertThat(readValues(data))
        .endsWith(255 / 65_535f)
        .containsExactly(readValues(load(directory, data.train().shape())));
  }

  @Test
  void invalidatesCacheWhenContentChangesWithSameSizeAndTimestamp() throws IOException {
    Path modifiedFile = ImageFiles.write(directory.resolve("a.bmp"), 2, 2, (y, x) -> 0);
    ImageFiles.write(directory.resolve("b.bmp"), 2000, 2000, (y, x) -> 0);
    assertThat(readValues(load(directory))).containsOnly(0);
    Object initialFileKey = Files.getAttribute(getOnlyCacheEntry(), "fileKey");
    load(directory);
    assertThat(Files.getAttribute(getOnlyCacheEntry(), "fileKey")).isEqualTo(initialFileKey);
    FileTime time = Files.getLastModifiedTime(modifiedFile);
    Files.setLastModifiedTime(ImageFiles.write(modifiedFile, 2, 2, (y, x) -> 0xffffff), time);
    assertThat(readValues(load(directory))).startsWith(1);
    assertThat(getOnlyCacheEntry()).isRegularFile();
  }

  private Path getOnlyCacheEntry() {
    File[] files = cache.resolve("decoded").toFile().listFiles();
    assertThat(files).hasSize(1);
    return files[0].toPath();
  }
}
