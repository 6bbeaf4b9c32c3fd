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
  # A GPU's number, -1 for the CPU, or auto: a GPU if there is one
  gpu_id: auto
  gate: --gate corpus/bundled
  version: 0.1.0
  # For `reproduce`: sherlock, sherlock_raw, bioscope, bioscope_hedge, conll2010 or sfu
  corpus: sherlock
  encoder: FacebookAI/roberta-base
  # "transfer", "short" or "paper"
  recipe: transfer
  # "single" seed, "three", or "paper": the middle five of seven
  protocol: single
  # For `study`: loss, ablations, alpha, kim or domains
  study: ablations
  # For `score`, `benchmark`, `confidence`, `gate-recall` and `mine`: a model folder
  model: spacy_negscope/model
  test: corpus/bioscope/test.spacy
  # For `mine`: a file or folder of raw text, and the sentences to label
  text: corpus/bundled/raw.spacy
  mined: training/mined.jsonl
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
  - dest: assets/downloads/primock57.tar.gz
    url: https://codeload.github.com/babylonhealth/primock57/tar.gz/cd2ac707ad03cb4d2531f4ec6b90c659bf4357c5
    description: PriMock57
  - dest: assets/downloads/medquad.tar.gz
    url: https://codeload.github.com/abachaa/MedQuAD/tar.gz/577bd37b96c02d1833b2c9eed2de9f96964e96cb
    description: MedQuAD
  - dest: assets/downloads/mist.tar.gz
    url: https://codeload.github.com/boschresearch/mist_emnlp_findings2022/tar.gz/1f039f198b77020d6ee5c2e2cee32cb4ba450285
    description: MiST
  - dest: assets/downloads/movie_reviews.zip
    url: https://raw.githubusercontent.com/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora/movie_reviews.zip
    description: Pang and Lee's film reviews
  - dest: assets/downloads/masc_tagged.zip
    url: https://raw.githubusercontent.com/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28/packages/corpora/masc_tagged.zip
    description: MASC
  - dest: assets/downloads/nubes.tar.gz
    url: https://codeload.github.com/Vicomtech/NUBes-negation-uncertainty-biomedical-corpus/tar.gz/91c81c1f5eee2b5b9d377cc78c2442e8e8b198a1
    description: NUBes
  - dest: assets/downloads/meddocan.tar.gz
    url: https://codeload.github.com/PlanTL-GOB-ES/SPACCC_MEDDOCAN/tar.gz/783a6df385c975b328c99bcffb54196a9ba4078a
    description: MEDDOCAN

workflows:
  train: [convert, fit, evaluate]
  # From nothing to a model with all modes, in training/NAME/released
  release: [convert, fit, shrink, small, bundle]
  # The same for Spanish, in training/es/released
  release-es: [convert-es, fit-es, bundle-es]

# The steps that train are never skipped: they tell by themselves whether their data has changed.
commands:
  - name: convert
    help: Check the corpora, and write them to corpus/ as DocBins
    script:
      - python -m scripts.convert
    deps: [assets/corpora.json, assets/labels, assets/written, scripts/convert.py]
    outputs: [corpus/bundled]
  - name: fit
    help: Train, or resume training
    script:
      - python -m spacy_negscope train ${vars.config} -o training/${vars.name} --gpu-id ${vars.gpu_id} ${vars.overrides}
    deps: ["${vars.config}", corpus]
    outputs: ["training/${vars.name}/model-best"]
    no_skip: true
  - name: evaluate
    help: Score the trained pipeline on every test split
    script:
      - python -m scripts.score training/${vars.name}/model-best --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.name}/model-best", corpus]
  - name: shrink
    help: Prune and distil the trained pipeline into training/NAME/student
    script:
      - python -m scripts.shrink training/${vars.name}/model-best training/${vars.name}/student --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.name}/model-best", configs/student.cfg, corpus]
    outputs: ["training/${vars.name}/student"]
    no_skip: true
  - name: small
    help: Distil the student into the small model, in training/NAME/small
    script:
      - python -m scripts.shrink training/${vars.name}/student training/${vars.name}/small --config configs/small.cfg --gpu-id ${vars.gpu_id}
    deps: ["training/${vars.name}/student", configs/small.cfg, corpus]
    outputs: ["training/${vars.name}/small"]
    no_skip: true
  - name: bundle
    help: Export the student with the small model, and calibrate them, into training/NAME/released
    script:
      - python -m spacy_negscope export training/${vars.name}/student training/${vars.name}/released --small training/${vars.name}/small --dev corpus/calibration.spacy
    deps: ["training/${vars.name}/student", "training/${vars.name}/small", corpus/calibration.spacy]
    outputs: ["training/${vars.name}/released"]
  - name: convert-es
    help: Write the Spanish corpora to corpus/es, and an encoder with the vocabulary that they need
    script:
      - python -m scripts.spanish
      - python -m scripts.vocabulary corpus/es/bundled training/es/encoder
    deps: [assets/corpora.json, assets/labels/es, assets/written/es, scripts/spanish.py]
    outputs: [corpus/es, training/es/encoder]
  - name: fit-es
    help: Train the Spanish teacher, its student and the small model
    script:
      - python -m spacy_negscope train configs/es.cfg -o training/es --gpu-id ${vars.gpu_id}
      - python -m scripts.shrink training/es/model-best training/es/student --config configs/es_student.cfg --gpu-id ${vars.gpu_id}
      - python -m scripts.shrink training/es/model-best training/es/small --config configs/es_small.cfg --gpu-id ${vars.gpu_id}
    deps: [corpus/es, training/es/encoder]
    outputs: [training/es/student, training/es/small]
    no_skip: true
  - name: bundle-es
    help: Export and calibrate those two, into training/es/released
    script:
      - python -m spacy_negscope export training/es/student training/es/released --small training/es/small --dev corpus/es/calibration.spacy
    deps: [training/es/student, training/es/small, corpus/es/calibration.spacy]
    outputs: [training/es/released]
  - name: export
    help: Write the compact model to training/NAME/exported
    script:
      - python -m spacy_negscope export training/${vars.name}/${vars.pipeline} training/${vars.name}/exported ${vars.gate}
    deps: ["training/${vars.name}/${vars.pipeline}"]
    outputs: ["training/${vars.name}/exported"]
    no_skip: true
  - name: evaluate-export
    help: Score the compact model on one file, by every measure
    script:
      - python -m spacy_negscope evaluate ${vars.test} --model training/${vars.name}/exported
    deps: ["training/${vars.name}/exported", "${vars.test}"]
  - name: package
    help: Build a spaCy package round the compact model, in packages/
    script:
      - python -m scripts.package training/${vars.name}/exported ${vars.name} ${vars.version}
    deps: ["training/${vars.name}/exported"]
    outputs: [packages]
  - name: score
    help: Score a model, by default the bundled one, on every test split
    script:
      - python -m scripts.score ${vars.model}
  - name: reproduce
    help: Convert one corpus, train the marker model on it, and score it
    script:
      - python -m scripts.reproduce ${vars.corpus} --encoder ${vars.encoder} --recipe ${vars.recipe} --protocol ${vars.protocol} --gpu-id ${vars.gpu_id}
  - name: study
    help: Run one of the papers' comparisons with the small encoder
    script:
      - python -m scripts.studies ${vars.study} --gpu-id ${vars.gpu_id}
  - name: distil
    help: Label modern prose with the Sherlock model of `reproduce`
    script:
      - python -m scripts.distil training/sherlock/seed0/model-last
  - name: benchmark
    help: Compare accuracy and speed with negspacy and medspaCy
    script:
      - python -m scripts.benchmark --model ${vars.model} --medspacy-python ${vars.medspacy_python}
  - name: confidence
    help: Measure how well assertion_score finds errors, and plot it
    script:
      - python -m scripts.confidence --model ${vars.model} --plot training/confidence.png
  - name: mine
    help: Find the sentences on which the model is unsure, or differs from negspacy and ConText
    script:
      - python -m scripts.mine ${vars.text} ${vars.mined} --model ${vars.model} --medspacy-python ${vars.medspacy_python}
  - name: gate-recall
    help: Count the text that reaches the transformer in each mode, and the cues that are kept
    script:
      - python -m scripts.gate_recall --model ${vars.model}
  - name: stress
    help: Measure time and memory on hard texts, and over a long stream
    script:
      - python -m scripts.stress
