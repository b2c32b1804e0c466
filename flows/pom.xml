<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>rectiflow</groupId>
    <artifactId>rectiflow</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>flows</artifactId>
  <description>Training and sampling of flow models, as a library.</description>

  <dependencies>
    <dependency>
      <groupId>rectiflow</groupId>
      <artifactId>nn</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.commons</groupId>
      <artifactId>commons-math3</artifactId>
    </dependency>
    <dependency>
      <groupId>org.ejml</groupId>
      <artifactId>ejml-ddense</artifactId>
      <version>0.46.1</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <!-- For the emulated devices. A test jar would break builds that skip the tests. -->
          <additionalClasspathElements>
            <element>${project.basedir}/../core/target/test-classes</element>
          </additionalClasspathElements>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
