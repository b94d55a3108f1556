../../fixtures/cluster.traceg
../../fixtures/cluster.traceg
../../fixtures/cluster.traceg
