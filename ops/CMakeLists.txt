sporadic_add_folder(ops
  SOURCES control.cpp definition.cpp embedding.cpp literal.cpp lookup.cpp quantize_tables.cpp
          quantized.cpp ragged.cpp set.cpp shard.cpp
          coo/dense.cpp coo/features.cpp coo/rows.cpp coo/structure.cpp coo/union.cpp
          csr/arithmetic.cpp csr/arithmetic_gradients.cpp csr/operand.cpp
          csr/plain.cpp csr/structure.cpp
          dense/elementwise.cpp dense/gather.cpp dense/matmul.cpp dense/operand.cpp
          dense/reduce.cpp dense/scatter.cpp dense/shape.cpp dense/sort.cpp dense/strided.cpp
          gnn/attention.cpp gnn/edges.cpp gnn/spmm.cpp
          gradient/backpropagation.cpp gradient/dependence.cpp gradient/differentiate.cpp
          gradient/entries.cpp gradient/products.cpp gradient/rule.cpp
          nn/attention.cpp nn/convolution.cpp nn/layer_norm.cpp nn/recurrent.cpp
          nn/safe_lookup.cpp nn/safe_lookup_idiom.cpp
          simplify/detours.cpp simplify/elements.cpp simplify/lookups.cpp simplify/shapes.cpp
          segment/dense.cpp segment/sparse.cpp
          random_stream.cpp train/checkpoint.cpp train/freeze.cpp train/losses.cpp train/optimizers.cpp
          train/random.cpp train/updates.cpp
          text/joins.cpp text/parsing.cpp text/sampling.cpp text/strings.cpp text/unicode.cpp
  USES sporadic_core)
