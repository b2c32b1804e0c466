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

  <artifactId>core</artifactId>
  <description>Tensors, the op graph, differentiation, planning and back ends.</description>

  <dependencies>
    <dependency>
      <groupId>org.apache.commons</groupId>
      <artifactId>commons-math3</artifactId>
    </dependency>
  </dependencies>

  <properties>
    <!-- The only code that imports TornadoVM. The profiles below point this at src/tornado. -->
    <tornado.directory>${project.basedir}/src/main</tornado.directory>
  </properties>

  <build>
    <resources>
      <resource>
        <directory>src/main/resources</directory>
      </resource>
      <resource>
        <directory>${tornado.directory}/resources</directory>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-compile</id>
            <configuration>
              <compileSourceRoots>
                <root>${project.basedir}/src/main/java</root>
                <root>${tornado.directory}/java</root>
              </compileSourceRoots>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <!-- The op cases run again at each vector width, whatever this processor prefers.
             One run also writes each fused step's own kernel at once. -->
        <executions>
          <execution>
            <id>128-bit</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>every-width</groups>
              <reportNameSuffix>128-bit</reportNameSuffix>
              <argLine>${jvm.flags} -Drectiflow.vectorBits=128</argLine>
            </configuration>
          </execution>
          <execution>
            <id>256-bit</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>every-width</groups>
              <reportNameSuffix>256-bit</reportNameSuffix>
              <argLine>${jvm.flags} -Drectiflow.vectorBits=256 -Drectiflow.eagerKernels=true</argLine>
            </configuration>
          </execution>
          <execution>
            <id>512-bit</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>every-width</groups>
              <reportNameSuffix>512-bit</reportNameSuffix>
              <argLine>${jvm.flags} -Drectiflow.vectorBits=512</argLine>
            </configuration>
          </execution>
          <execution>
            <id>no-fma</id>
            <goals>
              <goal>test</goal>
            </goals>
            <configuration>
              <groups>every-width</groups>
              <reportNameSuffix>no-fma</reportNameSuffix>
              <argLine>${jvm.flags} -Drectiflow.vectorBits=128 -XX:-UseFMA</argLine>
            </configuration>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>tornado-sdk</id>
      <activation>
        <property>
          <name>env.TORNADOVM_HOME</name>
        </property>
      </activation>
      <properties>
        <tornado.directory>${project.basedir}/src/tornado</tornado.directory>
      </properties>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <executions>
              <execution>
                <id>default-compile</id>
                <configuration>
                  <compilerArgs combine.children="append">
                    <arg>--module-path=${tornado.modules}</arg>
                    <arg>--add-modules=tornado.api</arg>
                  </compilerArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>gpu</id>
      <activation>
        <property>
          <name>gpu</name>
        </property>
      </activation>
      <properties>
        <tornado.directory>${project.basedir}/src/tornado</tornado.directory>
      </properties>
      <dependencies>
        <dependency>
          <groupId>io.github.beehive-lab</groupId>
          <artifactId>tornado-runtime</artifactId>
          <version>${tornado.version}</version>
        </dependency>
        <dependency>
          <groupId>io.github.beehive-lab</groupId>
          <artifactId>tornado-drivers-cuda</artifactId>
          <version>${tornado.version}</version>
        </dependency>
        <dependency>
          <groupId>io.github.beehive-lab</groupId>
          <artifactId>tornado-drivers-opencl</artifactId>
          <version>${tornado.version}</version>
        </dependency>
        <dependency>
          <groupId>io.github.beehive-lab</groupId>
          <artifactId>tornado-drivers-metal</artifactId>
          <version>${tornado.version}</version>
        </dependency>
        <dependency>
          <groupId>io.github.beehive-lab</groupId>
          <artifactId>tornado-drivers-hip</artifactId>
          <version>${tornado.version}</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
