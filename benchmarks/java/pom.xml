<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of the JVM peers. Their versions conflict, so each profile is fetched on its own. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>tailrace</groupId>
  <artifactId>benchmark-peers</artifactId>
  <version>0</version>
  <packaging>pom</packaging>

  <properties>
    <debezium.version>3.7.1.Final</debezium.version>
    <flink-cdc.version>3.5.0</flink-cdc.version>
    <!-- The newest Flink that this Flink CDC supports. -->
    <flink.version>1.20.3</flink.version>
  </properties>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
    </plugins>
  </build>

  <profiles>
    <profile>
      <id>debezium</id>
      <dependencies>
        <dependency>
          <groupId>io.debezium</groupId>
          <artifactId>debezium-embedded</artifactId>
          <version>${debezium.version}</version>
        </dependency>
        <dependency>
          <groupId>io.debezium</groupId>
          <artifactId>debezium-connector-postgres</artifactId>
          <version>${debezium.version}</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>flink-cdc</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.flink</groupId>
          <artifactId>flink-clients</artifactId>
          <version>${flink.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.flink</groupId>
          <artifactId>flink-connector-postgres-cdc</artifactId>
          <version>${flink-cdc.version}</version>
        </dependency>
        <dependency>
          <groupId>org.apache.flink</groupId>
          <artifactId>flink-table-common</artifactId>
          <version>${flink.version}</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>flink-jdbc</id>
      <dependencies>
        <dependency>
          <groupId>org.apache.flink</groupId>
          <artifactId>flink-connector-jdbc-postgres</artifactId>
          <version>4.0.0-2.0</version>
        </dependency>
        <dependency>
          <groupId>org.postgresql</groupId>
          <artifactId>postgresql</artifactId>
          <version>42.7.15</version>
        </dependency>
      </dependencies>
    </profile>

    <profile>
      <id>holo-client</id>
      <dependencies>
        <dependency>
          <groupId>com.alibaba.hologres</groupId>
          <artifactId>holo-client</artifactId>
          <version>2.5.8</version>
        </dependency>
      </dependencies>
    </profile>
  </profiles>
</project>
