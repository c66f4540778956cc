#pragma once

#include <sporadic/sporadic.h>

#include <string>
#include <vector>

// Trains a network to classify the nodes of a graph, such as the papers of Cora, and prints its
// test accuracy over five seeds.
//
// FOLDER holds adjacency.mtx, features.mtx and labels.npy, and the nodes of each split in
// train.npy, val.npy and test.npy. With --save, it only writes the graph of one training epoch.

/// What a network is built from.
struct Problem {
  /// Adds a variable, as Glorot would start it. Each random `stream` of a seed has one use.
  sporadic::Value Weights(const std::string& name, int64_t rows, int64_t columns, int stream) const;

  sporadic::Value edges;  ///< [2, edges]
  sporadic::Value edge_weights;
  sporadic::CsrValue features;  ///< Each row adds up to 1.
  sporadic::Value dropout;
  int64_t nodes;
  int64_t words;
  int64_t classes;
  int seed;
};

struct Prediction {
  sporadic::Value logits;
  sporadic::Value penalty;
  std::vector<sporadic::Value> weights;
};
using Network = Prediction (*)(const Problem&);

int Main(Network network, int argc, char** argv);
