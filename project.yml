title: spacy-negscope
description: Train, export and package the model, and reproduce the papers. See docs/training.md.

# Set one with: spacy project run train . --vars.name mine
vars:
  config: configs/bundled.cfg
  name: bundled
  # More options for the config, such as "--training.max_epochs 3"
  overrides: ""
  # For `export`: model-best, or the student that `shrink` makes of it
  pipeline: model-best
  gate: --gate corpus/bundled
  version: 0.1.0
  # For `reproduce`: sherlock, bioscope, bioscope_hedge or sfu
  corpus: sherlock
  encoder: FacebookAI/roberta-base
  # "short" or "paper"
  recipe: short
  # "single" seed, or "paper": the middle five of seven
  protocol: single
  # For `study`: ablations, alpha, kim or domains
  study: ablations
  # For `score`, `benchmark` and `gate-recall`: a model folder
  model: spacy_negscope/model
  test: corpus/bioscope/test.spacy
  medspacy_python: .venv-medspacy/bin/python

directories: [assets, configs, corpus, training, packages]

# `convert` fetches what is missing, unless NEGSCOPE_CORPORA names a folder that holds the corpora.
# Either way it checks every file against assets/corpora.json.
assets:
  - dest: assets/downloads/negation.tar.gz
    url: https://codeload.github.com/joey234/negation-focused-pretraining/tar.gz/c90be5e8ce73dcabe09d06e7e1ef94b7622f79e5
    description: Sherlock, BioScope and SFU Review
  - dest: assets/downloads/conll2010.tar.gz
    url: https://codeload.github.com/TaylorT1997/bert-seq-interpretability/tar.gz/275403f27df37d4df85f37c9361c2bf2b28797e3
    description: CoNLL-2010 Task 2 evaluation set
  - dest: assets/downloads/szeged.tar.gz
    url: https://codeload.github.com/meyersbs/uncertainty/tar.gz/3bd0816da3d0840eb3cf292ed39f49ae944f6fcb
    description: Szeged Uncertainty Corpus
  - dest: assets/downloads/maccrobat.tar.gz
    url: https://codeload.github.com/Kaushik-46/MedNer/tar.gz/eadb31613050f3c7510ca66ff140d99e312100e4
    description: MACCROBAT
  - dest: assets/downloads/leaf.tar.gz
    url: https://codeload.github.com/uw-bionlp/leaf-corpora/tar.gz/461288aeba8b37fabd43bd7c55f0e1cb1bb10b9e
    description: Leaf Clinical Trials
  - dest: assets/downloads/mts_dialog.tar.gz
    url: https://codeload.github.com/abachaa/MTS-Dialog/tar.gz/3ff0801933608d6f570468c13125125fb5cabdea
    description: MTS-Dialog
  - dest: assets/downloads/aci_bench.tar.gz
    url: https://codeload.github.com/wyim/aci-bench/tar.gz/b909b2bb9cf1d19de08df15cddde7bd0179665e4
    description: ACI-Bench
  - dest: assets/downloads/acl.tar.gz
    url: https://codeload.github.com/mbollmann/acl-anthology-py/tar.gz/8409d38a8ac15a2ba2b20ebf3bfb2594e8af2e32
    description: ACL 2022 abstracts

workflows:
  train: [convert, fit, evaluate]

# No command lists outputs, since weasel would then skip it after a change in code or corpora.
commands:
  - name: convert
    help: Check the corpora, and write them to corpus/
    script:
      - python -m scripts.convert
  - name: fit
    help: Train, or resume training
    script:
      - python -m spacy_negscope train ${vars.config} -o training/${vars.name} ${vars.overrides}
  - name: evaluate
    help: Score the trained pipeline on every test split
    script:
      - python -m scripts.score training/${vars.name}/model-best
  - name: shrink
    help: Prune and distil the trained pipeline into training/NAME/student
    script:
      - python -m scripts.shrink training/${vars.name}/model-best training/${vars.name}/student
  - name: export
    help: Write the compact model to training/NAME/exported
    script:
      - python -m spacy_negscope export training/${vars.name}/${vars.pipeline} training/${vars.name}/exported ${vars.gate}
  - name: evaluate-export
    help: Score the compact model on one file, by every measure
    script:
      - python -m spacy_negscope evaluate ${vars.test} --model training/${vars.name}/exported
  - name: package
    help: Build a spaCy package round the compact model, in packages/
    script:
      - python -m scripts.package training/${vars.name}/exported ${vars.name} ${vars.version}
  - name: score
    help: Score a model, by default the bundled one, on every test split
    script:
      - python -m scripts.score ${vars.model}
  - name: reproduce
    help: Convert one corpus, train the marker model on it, and score it
    script:
      - python -m scripts.reproduce ${vars.corpus} --encoder ${vars.encoder} --recipe ${vars.recipe} --protocol ${vars.protocol}
  - name: study
    help: Run one of the papers' comparisons with the small encoder
    script:
      - python -m scripts.studies ${vars.study}
  - name: distil
    help: Label modern prose with the Sherlock model of `reproduce`
    script:
      - python -m scripts.distil training/sherlock/seed0/model-best
  - name: benchmark
    help: Compare accuracy and speed with negspacy and medspaCy
    script:
      - python -m scripts.benchmark --model ${vars.model} --medspacy-python ${vars.medspacy_python}
  - name: gate-recall
    help: Count the cues and the text that a model's gate lets through
    script:
      - python -m scripts.gate_recall --model ${vars.model}
  - name: stress
    help: Measure time and memory on hard texts, and over a long stream
    script:
      - python -m scripts.stress
