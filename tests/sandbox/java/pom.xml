<?xml version="1.0" encoding="UTF-8"?>
<!-- Fetches the vendor's released client, which the tests run against the sandbox. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tailrace</groupId>
  <artifactId>vendor-client-tests</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <holo-client.version>2.5.8</holo-client.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.alibaba.hologres</groupId>
      <artifactId>holo-client</artifactId>
      <version>${holo-client.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
    </plugins>
  </build>
</project>
