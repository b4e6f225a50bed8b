name: napari-subspot
display_name: Subspot
categories: [Segmentation, Visualization, IO]
contributions:
  commands:
    - id: napari-subspot.read
      title: Open a spatial transcriptomics section
      python_name: napari_subspot.plugin:get_reader
    - id: napari-subspot.sample
      title: Open the simulated section
      python_name: napari_subspot.plugin:open_sample
    - id: napari-subspot.clusters
      title: Find the tissue domains
      python_name: napari_subspot.widgets.clusters:ClustersDock
    - id: napari-subspot.programs
      title: Find sets of genes that vary together
      python_name: napari_subspot.widgets.programs:ProgramsDock
    - id: napari-subspot.embedding
      title: Follow gradients, or take labels from a reference
      python_name: napari_subspot.widgets.embedding:EmbeddingDock
    - id: napari-subspot.image
      title: Attach and align an image
      python_name: napari_subspot.widgets.image:ImageDock
    - id: napari-subspot.enhance
      title: Split spots into subspots for sharper borders
      python_name: napari_subspot.widgets.enhance:EnhanceDock
    - id: napari-subspot.genes
      title: See genes on the tissue
      python_name: napari_subspot.widgets.genes:GenesDock
    - id: napari-subspot.denoise
      title: Remove RNA that drifted in from elsewhere
      python_name: napari_subspot.widgets.denoise:DenoiseDock
    - id: napari-subspot.quality
      title: See the quality of spots, and exclude poor ones
      python_name: napari_subspot.widgets.quality:QualityDock
    - id: napari-subspot.markers
      title: Find the genes that mark each domain
      python_name: napari_subspot.widgets.markers:MarkersDock
    - id: napari-subspot.annotate
      title: Name and correct the domains
      python_name: napari_subspot.widgets.annotate:AnnotateDock
    - id: napari-subspot.export
      title: Save figures, tables, a script or the analysis
      python_name: napari_subspot.widgets.export:ExportDock
  readers:
    - command: napari-subspot.read
      filename_patterns:
        ["*.h5ad", "*.H5AD", "*.h5", "*.mtx", "*.mtx.gz", "*.zarr", "*.tsv", "*.tsv.gz", "*.csv", "*.csv.gz", "*.txt", "*.txt.gz"]
      accepts_directories: true
  sample_data:
    - key: simulated_section
      display_name: Simulated Visium section
      command: napari-subspot.sample
  widgets:
    - command: napari-subspot.clusters
      display_name: Clusters
    - command: napari-subspot.quality
      display_name: Quality
    - command: napari-subspot.denoise
      display_name: Denoise
    - command: napari-subspot.markers
      display_name: Markers
    - command: napari-subspot.annotate
      display_name: Annotate
    - command: napari-subspot.genes
      display_name: Genes
    - command: napari-subspot.enhance
      display_name: Enhance
    - command: napari-subspot.programs
      display_name: Programs
    - command: napari-subspot.embedding
      display_name: Embedding
    - command: napari-subspot.image
      display_name: Image
    - command: napari-subspot.export
      display_name: Export
  menus:
    napari/layers/classify:
      - command: napari-subspot.clusters
      - command: napari-subspot.enhance
    napari/layers/filter:
      - command: napari-subspot.denoise
    napari/layers/measure:
      - command: napari-subspot.quality
      - command: napari-subspot.markers
      - command: napari-subspot.programs
      - command: napari-subspot.embedding
    napari/layers/visualize:
      - command: napari-subspot.genes
    napari/layers/annotate:
      - command: napari-subspot.annotate
    napari/layers/register:
      - command: napari-subspot.image
    napari/layers/data:
      - command: napari-subspot.export
