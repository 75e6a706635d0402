description: The four heads on small backbones. Each member answers all three tasks.
defaults:
  head_learning_rate: 1e-3
  warmup_steps: 0.06
  weight_decay: 0.01
  num_train_epochs: 4
  negatives: 0.4
  attention_dropout: 0
  freeze_embeddings: true
members:
  # Unlike backbones make unlike mistakes, which a vote can mend.
  - &roberta {backbone: distilbert/distilroberta-base, learning_rate: 1e-4, layer_decay: 0.85,
              head: last_hidden, seed: 1}
  - &minilm {backbone: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 1.5e-4,
             head: concat_last_4, seed: 2}
  - {<<: *minilm, head: bi_lstm, seed: 3, class_weights: true}
  - {<<: *roberta, head: weighted_layers, seed: 4}
vote:
  voting: weighted
