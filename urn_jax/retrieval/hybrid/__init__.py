"""The retrieval method of Pham et al. (2019), as published."""
