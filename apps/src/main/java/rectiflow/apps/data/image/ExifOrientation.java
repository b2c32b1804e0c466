package rectiflow.apps.data.image;

import com.drew.imaging.jpeg.JpegMetadataReader;
import com.drew.imaging.jpeg.JpegProcessingException;
import com.drew.lang.ByteArrayReader;
import com.drew.metadata.Metadata;
import com.drew.metadata.exif.ExifIFD0Directory;
import com.drew.metadata.exif.ExifReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import rectiflow.core.tensor.Shape;

/**
 * The EXIF orientation tag, from 1 to 8: the rotation and reflection that display an image upright.
 */
record ExifOrientation(int code) {
  static final ExifOrientation UPRIGHT = new ExifOrientation(1);

  static ExifOrientation ofJpeg(byte[] file) throws IOException {
    try {
      return of(
          JpegMetadataReader.readMetadata(
              new ByteArrayInputStream(file), List.of(new ExifReader())));
    } catch (JpegProcessingException corrupt) {
      throw new IOException(corrupt);
    }
  }

  static ExifOrientation ofExif(byte[] exif) {
    Metadata metadata = new Metadata();
    new ExifReader().extract(new ByteArrayReader(exif), metadata);
    return of(metadata);
  }

  private static ExifOrientation of(Metadata metadata) {
    return Optional.ofNullable(metadata.getFirstDirectoryOfType(ExifIFD0Directory.class))
        .map(tags -> tags.getInteger(ExifIFD0Directory.TAG_ORIENTATION))
        .filter(code -> code >= 1 && code <= 8)
        .map(ExifOrientation::new)
        .orElse(UPRIGHT);
  }

  /** Converts a stored shape to the upright shape, or the reverse. */
  Shape transformShape(Shape shape) {
    return code > 4 ? shape.permute(0, 2, 1) : shape;
  }

  /** Maps {@code index} in the upright image, of shape {@code upright}, to the stored index. */
  int toStoredIndex(int index, Shape upright) {
    int height = upright.dim(1);
    int width = upright.dim(2);
    int planeOffset = index - index % (height * width);
    int y = (index - planeOffset) / width;
    int x = index % width;
    int row =
        switch (code) {
          case 3, 4, 7, 8 -> height - 1 - y;
          default -> y;
        };
    int column =
        switch (code) {
          case 2, 3, 6, 7 -> width - 1 - x;
          default -> x;
        };
    return planeOffset + (code > 4 ? column * height + row : row * width + column);
  }
}
